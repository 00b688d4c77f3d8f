"""Running a linear or mixed integer program on HiGHS, and stopping it on time.

HiGHS does not look at its clock in parts of presolve, which on a large dense program last minutes. So such
a program is solved in a process of its own, which can be killed. This module is that process too.
"""

import math
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import TIMEOUT_MAX, Timer
from typing import Any

import highspy
import numpy as np

OWN_PROCESS = 300_000  # coefficients
GRACE = 0.3  # seconds past the limit, in which HiGHS may still stop by itself

Report = Callable[[np.ndarray | None, float], None]  # a feasible point if there is a new one, and a bound


def maximise(arrays: dict[str, np.ndarray], options: dict[str, Any], report: Report) -> None:
    """`arrays` has the fields of a `HighsLp` and its row-wise matrix, and perhaps a `point` to start from."""
    if len(arrays["value"]) < OWN_PROCESS:
        _maximise_here(arrays, options, report)
        return
    with subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdin and child.stdout
        timer = Timer(min(options["time_limit"] + GRACE, TIMEOUT_MAX), child.kill)
        timer.start()
        try:
            with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # it has ended, or was killed
                with child.stdin:
                    pickle.dump((arrays, options), child.stdin)
                while True:
                    report(*pickle.load(child.stdout))
        finally:
            timer.cancel()
            child.kill()


def _maximise_here(arrays: dict[str, np.ndarray], options: dict[str, Any], report: Report) -> None:
    lp, highs = highspy.HighsLp(), highspy.Highs()
    lp.sense_, lp.a_matrix_.format_ = highspy.ObjSense.kMaximize, highspy.MatrixFormat.kRowwise
    lp.num_col_, lp.num_row_ = len(arrays["col_cost"]), len(arrays["row_lower"])
    lp.integrality_ = [highspy.HighsVarType(int(whole)) for whole in arrays["integrality"]]
    for name in ("col_cost", "col_lower", "col_upper", "row_lower", "row_upper"):
        setattr(lp, f"{name}_", arrays[name])
    for name in ("start", "index", "value"):
        setattr(lp.a_matrix_, f"{name}_", arrays[name].tolist())
    highs.silent()
    for option, value in options.items():
        highs.setOptionValue(option, value)
    highs.passModel(lp)
    if "point" in arrays:
        point = highspy.HighsSolution()
        point.col_value = arrays["point"].tolist()
        highs.setSolution(point)
    highs.cbMipImprovingSolution.subscribe(
        lambda event: report(np.array(event.data_out.mip_solution), math.inf)
    )
    highs.cbMipInterrupt.subscribe(lambda event: report(None, event.data_out.mip_dual_bound))
    highs.run()

    info, status = highs.getInfo(), highs.getModelStatus()
    solved = status == highspy.HighsModelStatus.kOptimal
    stopped = status == highspy.HighsModelStatus.kTimeLimit
    feasible = info.primal_solution_status == highspy.kSolutionStatusFeasible
    if arrays["integrality"].any():
        bound = info.mip_dual_bound if solved or stopped else math.inf
    else:
        bound = info.objective_function_value if solved else math.inf
    report(np.array(highs.getSolution().col_value) if feasible else None, bound)


def _tell_parent(point: np.ndarray | None, bound: float) -> None:
    pickle.dump((point, bound), sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    arrays, options = pickle.load(sys.stdin.buffer)
    _maximise_here(arrays, options, _tell_parent)
