from scenelabel.launch.batch.ids import Lot, Seen, continued

LEFT, RIGHT, FAR = (0, 0, 20, 40), (30, 0, 50, 40), (200, 0, 220, 40)


def seen(number, checksum=0, **boxes):
    return Seen(number, number / 30, checksum, [int(name[1:]) for name in boxes], [*boxes.values()])


def test_tracks_that_meet_take_the_earlier_id():
    head = [seen(5, t1=(31, 1, 51, 40), t2=FAR, t3=LEFT)]
    assert continued([seen(5, t7=LEFT, t4=RIGHT)], head) == {3: 7, 1: 4}


def test_a_track_that_is_hidden_at_the_seam_keeps_its_id():
    assert continued([seen(4, t7=LEFT), seen(5)], [seen(4, t1=LEFT), seen(5)]) == {1: 7}


def test_the_latest_meeting_decides_and_no_id_is_given_twice():
    head = [seen(3, t1=LEFT), seen(4, t1=LEFT), seen(5, t2=LEFT)]
    assert continued([seen(number, t7=LEFT) for number in (3, 4, 5)], head) == {2: 7}


def test_other_pixels_under_the_same_number_join_nothing():
    assert continued([seen(5, t7=LEFT)], [seen(5, checksum=1, t1=LEFT)]) == {}


def test_a_whole_video_keeps_the_ids_of_its_tracker():
    assert [Lot().id_of(track) for track in (1, 2, 123_456)] == [1, 2, 123_456]


def test_ids_are_short_and_no_two_shares_have_the_same():
    assert [Lot(1, 4).id_of(track) for track in (1, 2, 3)] == [2, 6, 10]
    assert [Lot(file=file).id_of(7) for file in (0, 1, 36)] == [7, 10_007, 360_007]
    lots = [Lot(share, 3, file) for file in range(5) for share in range(3)]
    ids = {lot.id_of(track) for lot in lots for track in range(1, 9001)}  # past five blocks
    assert len(ids) == len(lots) * 9000
    assert min(ids) == 1
