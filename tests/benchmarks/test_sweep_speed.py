import pandas as pd
import pytest

pytestmark = pytest.mark.benchmark


def test_a_sweep_against_a_shell_loop_of_papermill(timed, root, tmp_path):
    notebook = root / "notebooks/03_zappos_rcr.ipynb"
    loop = f"""
        for seed in 0 1 2 3; do for cap in 0 0.01 0.1 1; do
            papermill '{notebook}' $seed-$cap.ipynb -p split validation -p seed $seed -p lambda_max $cap \
                2>/dev/null || exit
        done; done"""
    looped, _ = timed(loop, tmp_path, RECBOOK_CACHE=str(tmp_path / "a"))
    sweep = f"recbook sweep '{notebook}' -g seed=0,1,2,3 -g lambda_max=0,0.01,0.1,1 -o out"
    swept, memory = timed(sweep, tmp_path, RECBOOK_CACHE=str(tmp_path / "b"))
    print(
        f"\n16 runs: loop {looped:.0f} s, sweep {swept:.0f} s in {memory:.1f} GB, ratio {looped / swept:.2f}"
    )

    timed("recbook collect ./*.ipynb -o loop.csv", tmp_path)
    tables = [pd.read_csv(tmp_path / name, dtype=str) for name in ("loop.csv", "out/results.csv")]
    theirs, ours = (
        table.drop(columns=["notebook", "run_seconds"]).sort_values(
            ["seed", "lambda_max"], kind="stable", ignore_index=True
        )
        for table in tables
    )
    assert len(ours) == 16 * 9
    pd.testing.assert_frame_equal(ours, theirs)


GRIDS = {
    "seeds": "-g seed=" + ",".join(map(str, range(16))),
    "kappas": "-g seed=0,1,2,3 -g kappa_r=0.2,0.4,0.6,0.8",  # at a low κ_R, solves run to their time limit
}


@pytest.mark.parametrize("name", GRIDS)
def test_a_sweep_of_a_short_chapter_against_the_last_release(both_versions, name):
    folders = both_versions(f"16 {name}", f"recbook sweep notebooks/05_*.ipynb {GRIDS[name]} -o out", "smoke")
    old, new = (pd.read_csv(folder / "out/results.csv") for folder in folders)
    compared = ["seed", "kappa_r", "instance", "method", "score"]
    assert len(new) == 16 * 8
    pd.testing.assert_frame_equal(new[compared], old[compared])


def test_64_runs_with_8_jobs_give_64_rows(timed, root, tmp_path):
    notebook, seeds = root / "notebooks/05_interpretable_mdp.ipynb", ",".join(map(str, range(8)))
    grid = f"-g seed={seeds} -g kappa_r=0.3,0.4,0.5,0.6,0.7,0.8,0.9,1 -g methods=imdp -g n_instances=1"
    seconds, memory = timed(
        f"recbook sweep '{notebook}' {grid} -g questions=none -o out --jobs 8",
        tmp_path,
        RECBOOK_CACHE=str(tmp_path / "cache"),
    )
    print(f"\n64 runs with 8 jobs: {seconds:.0f} s, {memory:.1f} GB")
    table = pd.read_csv(tmp_path / "out/results.csv")
    assert len(table) == len(table.groupby(["seed", "kappa_r"])) == table["score"].count() == 64
