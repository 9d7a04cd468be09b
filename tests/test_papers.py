"""The reproduction's shortcuts against direct solves, and its command on small synthetic files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import cksl
from asv_benchmarks.papers import __main__ as command
from asv_benchmarks.papers import sweeps

X = np.random.default_rng(0).normal(size=(30, 4))
W = np.exp(-cdist(X, X, "sqeuclidean") / 4)
SIGNS = np.tile([-1.0, 1.0], 3)


def laplacians():
    degrees, identity = W.sum(axis=1), np.eye(len(W))
    geometric = W / np.outer(degrees, degrees)
    return [
        np.diag(degrees) - W,
        identity - W / np.sqrt(np.outer(degrees, degrees)),
        identity - W / degrees[:, None],
        identity - geometric / geometric.sum(axis=1, keepdims=True),
    ]


def test_iterated_centered_sweep_matches_solve():
    K, y = cksl.centered_kernel(X), np.append(SIGNS > 0, np.full(24, -1))
    alphas = np.linalg.eigvalsh(K)[-1] * np.array([0.5, 1.1, 3])
    expected = [cksl.solve(K, y, alpha, order=m)[6:] for m in (2, 4) for alpha in alphas]
    assert_allclose(sweeps.iterated_centered(K, SIGNS, alphas, np.array([2, 4])), expected, 0, 1e-6)


def test_laplacian_sweeps_match_direct_solves():
    for L, spectrum in zip(laplacians(), sweeps.laplacian_spectra(W), strict=True):
        scores = sweeps.iterated_laplacian(spectrum, SIGNS, np.array([1, 3]))
        for order, found in zip([1, 3], scores, strict=True):
            M = np.linalg.matrix_power(L, order)
            masses = -np.linalg.solve(M[6:, 6:], M[6:, :6] @ np.c_[SIGNS < 0, SIGNS > 0])
            assert_allclose(found, masses / masses.sum(axis=0) @ [-1, 1], atol=1e-7)
        values, vectors = np.linalg.eig(L)
        basis = vectors[:, np.argsort(values)[1:4]].real
        expected = basis[6:] @ np.linalg.lstsq(basis[:6], SIGNS, rcond=None)[0]
        assert_allclose(sweeps.eigenmap(spectrum, SIGNS)[2], expected, atol=1e-8)


def test_a_huge_order_interpolates_with_the_cheapest_directions():
    vectors = np.linalg.eigh(W)[1]
    penalties = np.linspace(2, 1, 30)[None]
    scores = sweeps.clamp(vectors, penalties, np.array([10**4]), SIGNS[:, None])
    cheapest = vectors[:, -6:]
    assert_allclose(scores.ravel(), cheapest[6:] @ np.linalg.solve(cheapest[:6], SIGNS), 1e-6)


def test_command_writes_every_table_and_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("CKSL_DATA", "")  # so that the command's own setting is undone
    rng = np.random.default_rng(0)
    for name in command.DATA_FILES:
        y = np.repeat(np.arange({"mnist.npz": 10, "gtsrb_grey_roi.npz": 6}.get(name, 2)), 255)
        np.savez(
            tmp_path / name,
            X=rng.normal(size=(len(y), 60)) + 3 * (np.arange(60) % 10 == y[:, None]),
            y=y,
        )
    command.main([str(tmp_path), "--quick", "--draws", "2", "--out", str(tmp_path / "out")])
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(command.jobs(2, True))
    rows = (tmp_path / "out/gtsrb_100.md").read_text(encoding="utf-8").splitlines()
    assert rows[2].startswith("| centered kernel | 100.0 ± 0.0 (79.0) |")


def test_command_names_the_missing_files(tmp_path, capsys):
    with pytest.raises(SystemExit):
        command.main([str(tmp_path)])
    assert "lacks mnist.npz" in capsys.readouterr().err
