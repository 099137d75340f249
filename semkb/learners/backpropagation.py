"""Trains a wired network with PyTorch, which nothing else imports."""

import numpy as np
import torch
from scipy.optimize import minimize

from semkb import progress
from semkb.errors import SolverError
from semkb.learners.training import Training
from semkb.learners.wiring import Wiring
from semkb.models.fitted import Network
from semkb.models.weighted import Layer, as_matrix

_MOST_LOG_GAIN = 5.0


def _tensor(*arrays: np.ndarray) -> torch.Tensor:
    return torch.tensor(arrays[0] if len(arrays) == 1 else np.concatenate(arrays), dtype=torch.float32)


def train(wiring: Wiring, training: Training, max_iter: int) -> tuple[Network, int]:
    """Minimise the log loss plus half the square of each weight's change, in units of its freedom.

    Return the network, and the number of steps taken.
    """
    plans, n_inputs, centre = wiring.plans, len(wiring.inputs), wiring.matrix.mean(axis=0)
    # Centred inputs keep a change of weights from shifting a unit's mean, which the optimiser would have to undo.
    # A frozen threshold holds for the raw inputs, so then they are not centred.
    if not all(plan.freedom[:, -2].all() for plan in plans):
        centre = np.zeros_like(centre)
    inputs, masses = _tensor(wiring.matrix - centre), _tensor(training.masses)
    starts = [plan.start.copy() for plan in plans]
    for start in starts:
        start[:, -2] += start[:, :n_inputs] @ centre
    # Steps are scaled so that the loss curves about equally along each, however many rows pull at it.
    spread = np.sqrt(len(inputs) / 100) * np.append(wiring.matrix.std(axis=0), np.ones(plans[-1].start.shape[1]))
    freedom = np.concatenate([plan.freedom.ravel() for plan in plans])
    free = np.flatnonzero(freedom)
    prices = np.concatenate([(1 + (p.freedom * spread[: p.start.shape[1]]) ** 2).ravel() for p in plans])[free] ** -0.5
    first, positions = _tensor(*(start.ravel() for start in starts)), torch.tensor(free)
    step, price, is_linear = _tensor(freedom[free] * prices), _tensor(prices), [torch.tensor(p.linear) for p in plans]

    def tables(point: torch.Tensor) -> list[torch.Tensor]:
        flat = first.index_add(0, positions, point * step).split([start.size for start in starts])
        return [each.view(start.shape) for each, start in zip(flat, starts, strict=True)]

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        point = _tensor(values).requires_grad_()
        layers = tables(point)
        direct = (inputs @ torch.cat([table[:, :n_inputs] for table in layers]).T).split([len(t) for t in layers], 1)
        units = inputs[:, :0]
        for table, sums, linear in zip(layers, direct, is_linear, strict=True):
            gains = table[:, -1].clamp(max=_MOST_LOG_GAIN).exp()
            sums = (sums + units @ table[:, n_inputs:-2].T + table[:, -2]) * gains
            units = torch.cat([units, torch.where(linear, sums, sums.sigmoid())], dim=1)
        loss = ((point * price) ** 2).sum() / 2 - (masses * sums.log_softmax(dim=1)).sum()
        loss.backward()
        assert point.grad is not None
        return loss.item(), point.grad.numpy().astype(float)

    point, n_steps = np.concatenate([plan.noise.ravel() for plan in plans])[free] / prices, 0
    if max_iter:
        progress.report("Training the network")
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if inputs.numel() < 10**7 else threads)
        try:
            result = minimize(cost, point, method="L-BFGS-B", jac=True, options={"maxiter": max_iter, "ftol": 1e-5})
        finally:
            torch.set_num_threads(threads)
        if not np.isfinite(result.fun):
            raise SolverError("Training the network diverged. Try a larger `alpha`, or check for huge values.")
        point, n_steps = result.x, result.nit

    layers = []
    for plan, table in zip(plans, tables(_tensor(point)), strict=True):
        values = table.numpy().astype(float)
        values[:, -2] -= values[:, :n_inputs] @ centre
        values = values[:, :-1] * np.exp(np.minimum(values[:, -1:], _MOST_LOG_GAIN))
        weights, biases = as_matrix(values[:, :-1]), tuple(values[:, -1].tolist())
        layers.append(Layer(tuple(plan.names), weights, biases, tuple(plan.linear)))
    return Network(tuple(wiring.inputs), tuple(layers)), n_steps
