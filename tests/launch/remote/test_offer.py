import shutil
from dataclasses import replace

import pytest

from scenelabel.launch.pipeline.crew import LIVE_PACE
from scenelabel.launch.plan import make_plan
from scenelabel.launch.remote.errands import Errands
from scenelabel.launch.remote.offer import Offer, name_of
from scenelabel.launch.remote.places import Endpoint, Place
from scenelabel.launch.remote.protocol import Claim, Find, Found, Write
from scenelabel.launch.remote.proxy import opening
from scenelabel.models.folder import BUNDLED
from scenelabel.nodes.job import Clip
from scenelabel.nodes.offered import refuse_unoffered
from scenelabel.nodes.stages import Choice
from scenelabel.stream.errors import InputError
from scenelabel.stream.outputs.folder import Run

URL = "rtsp://me:hunter2@camera.example/main"


def place(*nodes):
    return Place(Endpoint("127.0.0.1", 1), nodes, BUNDLED)


@pytest.fixture
def offer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("clips", "out"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "up").symlink_to(tmp_path)
    return Offer(make_plan(), place("reader", "visualiser"), ["3", URL, "clips"], tmp_path / "out")


def test_offered_sources_open_and_a_password_stays_with_its_host(offer, tmp_path):
    assert offer.source("clips/a.mp4") == str(tmp_path / "clips/a.mp4")
    for given, opened in [("3", "3"), ("/dev/video3", "3"), (URL.replace("hunter2", "x"), URL)]:
        request = opening(make_plan(), place("reader"), Clip(given), {}, {}, LIVE_PACE)
        assert "@" not in request.clip.path and offer.source(request.clip.path) == opened
    assert opening(make_plan(), place("crf"), Clip(URL), {}, {}, LIVE_PACE).clip is None


@pytest.mark.parametrize(
    "asked",
    ["/dev/video0", "rtsp://camera.example/b", "clips/../a.mp4", "clips/up/a.mp4", "clips2"],
)
def test_no_other_source_opens(offer, asked):
    with pytest.raises(InputError, match="no --source there offers") as caught:
        offer.source(asked)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("asked", ["..", "../out2", "up/a", "/"])
def test_nothing_is_written_outside_the_offered_folder(offer, tmp_path, asked):
    assert offer.folder("a/b") == offer.folder(str(tmp_path / "out/a/b")) == tmp_path / "out/a/b"
    with pytest.raises(InputError, match="writes only in"):
        offer.folder(asked)


def test_a_run_that_was_cut_off_stays_out_of_a_later_ones_results(offer, tmp_path):
    errands, record = Errands(offer), Run(version="", settings={}, model={}, classes=[])
    for run in ("first", "second"):
        errands.run(Claim(run, "a", "", True, False))
        errands.run(Write(run, "a", record))
    with pytest.raises(InputError, match="another run"):
        errands.run(Write("first", "a", record))
    with pytest.raises(InputError, match="another run"):
        errands.hold("a", "first")


def test_both_hosts_must_have_the_same_plan(tmp_path):
    shutil.copy(BUNDLED / "manifest.json", tmp_path)
    offer = Offer(make_plan(), place("unary"), [], None)
    for plan, where, cause in [
        (make_plan(), place("unary", "crf"), "the same file"),
        (make_plan(model=tmp_path), place("unary"), "its model"),
        (make_plan("paper"), place("unary"), "unary.model network, not textons"),
    ]:
        request = opening(plan, where, Clip("a"), {}, {}, LIVE_PACE)
        with pytest.raises(InputError, match=cause):
            offer.check(request.choices, request.model)


@pytest.mark.parametrize(
    "choice",
    [
        Choice("detector", "coco", {"file": "boxes.json"}),
        Choice("unary", "teacher", {"base": "someone/else"}),
        Choice("visualiser", "files", {"out": "elsewhere"}),
    ],
)
def test_only_the_operator_names_files(choice):
    refuse_unoffered(choice, choice.settings)
    refuse_unoffered(replace(choice, settings={}), {})
    with pytest.raises(InputError, match="must be set there too"):
        refuse_unoffered(choice, {})


def test_a_launcher_sets_numbers_and_listed_words():
    refuse_unoffered(Choice("unary", "network", {"threads": "2", "device": "cuda"}), {})
    refuse_unoffered(Choice("visualiser", "files", {"save": ["masks"]}), {})


def test_a_query_tells_streams_apart_and_may_be_left_out_if_one_fits():
    one, two = f"{URL}?channel=1", f"{URL}?channel=2"
    both, only = (Offer(make_plan(), place("reader"), urls, None) for urls in ([one, two], [one]))
    assert both.source(name_of(Clip(two))) == two and only.source(Clip(one).title) == one
    for offer, asked in [(only, name_of(Clip(two))), (both, Clip(one).title)]:
        with pytest.raises(InputError, match=r"camera\.example/main with another query"):
            offer.source(asked)


def test_looking_a_stream_up_does_not_give_its_password_away(offer):
    assert Errands(offer).run(Find(Clip(URL).title, live=True)) == Found(Clip(URL).title)


def test_a_camera_is_not_run_as_a_file(tmp_path):
    (camera := tmp_path / "dashcam").symlink_to("/dev/null")
    errands = Errands(Offer(make_plan(), place("reader"), [str(camera)], None))
    assert errands.run(Find(str(camera), live=True)) == Found(str(camera))
    with pytest.raises(InputError, match="dashcam is a live source there: add --live"):
        errands.run(Find(str(camera)))
