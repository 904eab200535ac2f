from scenelabel.launch.batch.ids import Handover, Numbering, Seen

LEFT, RIGHT, FAR = (0, 0, 20, 40), (30, 0, 50, 40), (200, 0, 220, 40)


def seen(number, checksum=0, **boxes):
    return Seen(number, number / 30, checksum, [int(name[1:]) for name in boxes], [*boxes.values()])


def test_tracks_that_meet_keep_their_ids_and_new_ones_count_on():
    handover = Handover(9, [seen(5, t7=LEFT, t4=RIGHT)])
    numbering = Numbering(handover, [seen(5, t1=(31, 1, 51, 40), t2=FAR, t3=LEFT)])
    assert numbering([3, 5, 1, 2]) == [7, 10, 4, 11]
    assert numbering([2, 5]) == [11, 10]


def test_a_track_that_is_hidden_at_the_seam_keeps_its_id():
    handover = Handover(7, [seen(4, t7=LEFT), seen(5)])
    assert Numbering(handover, [seen(4, t1=LEFT), seen(5)])([1]) == [7]


def test_the_latest_meeting_decides_and_no_id_is_given_twice():
    handover = Handover(7, [seen(number, t7=LEFT) for number in (3, 4, 5)])
    head = [seen(3, t1=LEFT), seen(4, t1=LEFT), seen(5, t2=LEFT)]
    assert Numbering(handover, head)([1, 2]) == [8, 7]


def test_other_pixels_under_the_same_number_join_nothing():
    handover = Handover(7, [seen(5, t7=LEFT)])
    assert Numbering(handover, [seen(5, checksum=1, t1=LEFT)])([1]) == [8]


def test_a_track_outlasts_a_whole_share():
    numbering = Numbering(Handover(7, [seen(5, t7=LEFT)]), [seen(5, t1=LEFT)])
    handover = numbering.hand_over([1, 2, 3], [seen(9, t1=LEFT, t3=FAR)])
    assert handover == Handover(9, [seen(9, t7=LEFT, t9=FAR)])
