from hardware_studies import HARDWARE, run, scores, small

import qenc_cli
from qenc_cli.report import formats, writing


def test_a_number_is_learned_and_predicted_on_hardware(ibm):
    config = small(
        dataset={"name": "fourier", "degree": 1, "rows": 18},
        pca="none",
        encoding={"name": "angle", "scale": 2},
        scaling="none",
        model={"name": "qsvm", "C": 3},
        training={"scenario": "hardware"},
        scenario=HARDWARE,
    )
    run(ibm, config)
    assert len(ibm.jobs) == 2
    row = scores().iloc[0]
    assert row.device == "ibm_quiet" and row.r2 > 0.9 and 0 < row.changed < 0.3
    report = formats.markdown(writing.compose(qenc_cli.load("results/study")))
    assert "R²" in report and "ccuracy" not in report
