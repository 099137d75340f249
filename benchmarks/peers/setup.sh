#!/bin/sh
# Builds a virtual environment for each peer under .peers/. Name peers (ink, kgextension, ontolearn) to build only those.
#
# INK is licensed for research only. PyPI's torch for Linux is a CUDA build of several gigabytes, which
# Ontolearn's tree learner does not need: point PIP_EXTRA_INDEX_URL or PIP_FIND_LINKS at a CPU build.
set -eu
cd "$(dirname "$0")/../.."

TORCH=torch==2.13.0
# The peers have their own Python: kgextension needs pandas 1, whose last wheels are for 3.11.
PYTHON=${PYTHON:-python3.11}
[ $# -gt 0 ] || set -- ink kgextension ontolearn

for peer in "$@"; do
    home=.peers/$peer
    case $peer in
    ink)
        "$PYTHON" -m venv "$home"
        # semantic-ink declares none of its dependencies.
        "$home/bin/pip" install --quiet semantic-ink==0.0.2 \
            pandas pyoxigraph==0.5.13 pystardog rdflib requests scikit-learn tqdm
        ;;
    kgextension)
        "$PYTHON" -m venv "$home"
        "$home/bin/pip" install --quiet kgextension==0.1.1 'numpy<2' 'pandas<2'
        ;;
    ontolearn)
        "$PYTHON" -m venv "$home"
        "$home/bin/pip" install --quiet $TORCH
        # torch is named again so that no dependency can swap it for another build.
        "$home/bin/pip" install --quiet $TORCH ontolearn==0.11.0 owlready2 pyoxigraph==0.5.13
        ;;
    *)
        echo "Unknown peer '$peer': choose from ink, kgextension and ontolearn." >&2
        exit 2
        ;;
    esac
    touch "$home/ready"
    echo "$peer is ready in $home"
done
