from qenc_cli.report import gallery
from qenc_cli.report.document import Figure, Section
from qenc_cli.report.plots.style import single, value_axis


def draw():
    figure, axes = single(2.0)
    axes.plot([1, 10, 100], [3, 1, 2])
    axes.set_title("$5 or $6 for é")
    value_axis(axes, [1, 10, 100])
    return figure


SECTION = Section("", [Figure("prices", "", draw)])


def test_a_figure_is_the_same_whichever_process_saves_it():
    with gallery.Gallery(cores=1) as alone:
        alone.add(SECTION)
        expected = alone.finish()
    with gallery.Gallery(cores=2) as helped:
        helped.add(SECTION)
        assert helped._saving["prices"].result(timeout=120) == expected["prices"]
        assert helped.finish() == expected


def test_a_figure_that_cannot_be_sent_is_saved_here():
    def draw_unsendable():
        figure = draw()
        figure.unsendable = (step for step in ())
        return figure

    with gallery.Gallery(cores=2) as helped:
        helped.add(Section("", [Figure("prices", "", draw_unsendable)]))
        assert helped._saving["prices"].exception(timeout=120)
        assert helped.finish()["prices"].files["pdf"].startswith(b"%PDF")
