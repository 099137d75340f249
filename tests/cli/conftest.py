import pytest

from semkb.cli import main


@pytest.fixture
def semkb(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path` and checks its exit status; gives stdout and stderr."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(arguments)
        output = capsys.readouterr()
        assert exit_.value.code == status, output.err
        return output

    monkeypatch.chdir(tmp_path)
    return run
