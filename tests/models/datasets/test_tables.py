import pytest

from scenelabel.models.datasets.tables import Entry, read_table
from scenelabel.stream.errors import InputError

CLEAN = "id,name,r,g,b,thing\n0,Straße,1,2,3,0\n5,café cart,4,5,6,1\n"
ROWS = [Entry("Straße", 0, (1, 2, 3), False), Entry("café cart", 5, (4, 5, 6), True)]


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("é c", "e\u0301\xa0c"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "My classes,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        ' Thing ,"Class", ID,Color,notes\nno, "Straße",0.0,#010203,","\nTRUE,café cart,5,040506',
    ],
    ids=range(11),
)
def test_a_table_as_spreadsheets_save_it(folder, saved):
    assert read_table(folder.put("classes.csv", saved)) == ROWS


@pytest.mark.parametrize("names", ["driver\u2019s bus", "sign\u2013post kid\u2019s"])
def test_western_punctuation_is_no_other_code_page(folder, names):
    text = "name\r\n" + "\r\n".join(names.split())
    rows = read_table(folder.put("classes.csv", text.encode("cp1252")))
    assert [row.name for row in rows] == names.split()


@pytest.mark.parametrize(
    ("codec", "names"),
    [
        ("cp1251", "асфальт облако грузовик"),
        ("gbk", "卡车 草地"),
        ("shift_jis", "道路 空 車"),
        ("cp949", "트럭 잔디"),
        ("mac_roman", "Straße Gebäude"),
        ("mac_roman", "chaussée vélo"),
    ],
)
def test_other_code_pages_are_refused_and_never_garbled(folder, codec, names):
    text = "name\r\n" + "\r\n".join(names.split())
    assert [row.name for row in read_table(folder.put("classes.csv", text))] == names.split()
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_table(folder.put("classes.csv", text.encode(codec)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("0,road,1,2,3", "needs a header"),
        ("id,name", "lists no classes"),
        ("pixel,name\n4,road", "needs an id column"),
        ("id,name,id\n4,road,5", "two columns named id"),
        ("id,name\n0,road\n0,sky", "line 3: id 0 is both road and sky"),
        ("id,name\n1.5,road", "line 2: the id is '1.5'"),
        ("id,name\n1,road,wet", "more cells"),
        ("id,name\n1,", "no name"),
        ("id,name\n,road", "neither an id nor a colour"),
        ("name,r,g,b\nroad,1,2,256", "b is '256'"),
        ("name,r,g,b\nroad,1,2", "b is ''"),
        ("name,colour\nroad,red", "not #RRGGBB"),
        ("id,name,thing\n0,road,maybe", "not yes or no"),
        ("x" * (2 << 20), "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_refused(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(folder.put("classes.csv", text))
