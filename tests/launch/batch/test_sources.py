import os
from pathlib import Path

import pytest

from scenelabel.launch.batch.folders import SOURCES, assign_folders
from scenelabel.launch.batch.sources import digest_of, find_videos
from scenelabel.stream.errors import InputError
from scenelabel.stream.outputs.folder import Run, write_run


@pytest.fixture
def touch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def touch(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        return list(map(Path, names))

    return touch


def folders(videos):
    return [folder.name for folder in assign_folders(videos, Path("out"))]


def test_folders_are_searched_in_natural_order_without_results_or_strays(touch):
    wanted = touch("in/2.MP4", "in/10.mov", "in/day/1.ts")
    touch("in/._2.MP4", "in/notes.txt", "in/out/a.mp4", "in/old/overlay.mp4", "in/old/run.json")
    Path("in/day/loop").symlink_to("..")
    assert find_videos(["in"], Path("in/out")) == (wanted, [])


def test_a_source_counts_once_however_it_is_named(touch):
    [video] = touch("in/a.mp4")
    Path("link.mp4").symlink_to(video)
    sources = ["in/a.mp4", "in", "link.mp4", str(video.absolute()), "in/../in/a.mp4"]
    assert find_videos(sources, Path("out")) == ([video], [])


def test_what_is_missing_or_empty_is_named(touch):
    touch("empty/notes.txt")
    Path("links").mkdir()
    Path("links/a.mp4").symlink_to("gone.mp4")
    assert find_videos(["gone.mp4", "empty", "links"], Path("out")) == (
        [],
        [
            "cannot read gone.mp4: No such file or directory",
            "empty holds no videos",
            "cannot read links/a.mp4: No such file or directory",
        ],
    )


def test_no_two_sources_share_a_folder_and_each_keeps_its_own(touch):
    first = touch("b/clip.mp4", "b/clip.mov", "c/CLIP.mp4", "c/clip-2.mp4", "é.mp4", "e\u0301.mp4")
    names = ["clip", "clip-3", "CLIP-4", "clip-2", "é", "e\u0301-2"]
    assert folders(first) == names
    assert folders([*touch("a/clip.mp4"), *first[::-1]]) == ["clip-5", *names[::-1]]
    assert folders([first[1].absolute()]) == ["clip-3"]


def test_what_the_output_folder_already_holds_is_not_written_to(touch):
    videos = touch("masks.mp4", "run.json.mp4", "same.mp4", "other.mp4", "empty.mp4")
    touch("out/masks/0.png", "out/run.json", "out/empty/.DS_Store")
    for name, source in ("same", digest_of(videos[2])), ("other", "another"):
        Path("out", name).mkdir()
        run = Run(version="1", settings={}, model={}, classes=[], fingerprints={"source": source})
        write_run(Path("out", name), run)
    assert folders(videos) == ["masks-2", "run.json-2", "same", "other-2", "empty"]


def test_sources_that_move_before_they_are_begun_keep_their_names(touch):
    assert folders(touch("card/a.mp4", "card/b.mp4", "card/c/b.mp4")) == ["a", "b", "b-2"]
    Path("card").rename("again")
    assert folders(find_videos(["again"], Path("out"))[0]) == ["a", "b", "b-2"]


def test_odd_names_stay_inside_the_output_folder(touch):
    odd = os.fsdecode(b"caf\xe9")
    videos = touch("...mp4", f"{odd}.mp4")
    assert folders(videos) == folders(videos) == ["video", odd]


def test_a_list_of_another_format_is_refused(touch):
    touch(f"out/{SOURCES}")[0].write_text('{"format": 2}')
    with pytest.raises(InputError, match="it has format 2, and this program reads 1"):
        folders(touch("a.mp4"))
