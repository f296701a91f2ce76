"""Files as people save them read as the clean file does."""

import gzip
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import houses

from steepest.tables.files import TableFile
from steepest.tables.guessing import guess_kinds
from steepest.tables.kinds import read_as

TABLE = houses()
CLEAN = TABLE.to_csv(index=False)


def read(path, **options):
    file = TableFile(path)
    raw, _ = file.head()
    with file.locating_bad_cells():
        kinds, notes = guess_kinds(raw, {}, separator=file.separator, **options)
        return read_as(raw, kinds).to_pandas(), kinds, notes, file


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def as_csv(**options):
    return TABLE.to_csv(index=False, **options)


VARIANTS = {
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "tabs": as_csv(sep="\t"),
    "bars": as_csv(sep="|"),
    "spaces": as_csv(sep=" ", na_rep="NA").replace(" 20", "   20"),
    "semicolons and decimal commas": as_csv(sep=";", decimal=","),
    "quoted decimal commas": as_csv(decimal=","),
    "all quoted": as_csv(quoting=1),
    "thousands and currency": TABLE.assign(price=TABLE.price.map("${:,.0f}".format)).to_csv(
        index=False
    ),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": as_csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "windows": as_csv(lineterminator="\r\n").encode("cp1252"),
    "old mac": as_csv(lineterminator="\r"),
    "titles": "House prices\nSource: made up, 2024\n\n" + CLEAN,
    "padded titles": "House prices,,,,,,,\n,,,,,,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + as_csv(sep=";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n  \n", 3) + "\n,,,,,,,\n",
    "padding": CLEAN.replace(",", " , "),
    "no last newline": CLEAN.strip(),
    "day first": as_csv(date_format="%d/%m/%Y"),
    "month first": as_csv(date_format="%m/%d/%y"),
    "dots and a time": as_csv(date_format="%d.%m.%Y %H:%M"),
    "named months": as_csv(date_format="%b %d, %Y"),
    "zoned": as_csv(date_format="%Y-%m-%dT%H:%M:%S+09:00"),
    "shouted booleans": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
    **{
        f"missing as {mark}": as_csv(na_rep=mark)
        for mark in ["NA", "?", "null", "#N/A", "-", "None", "***"]
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_text_variants(variant, saved):
    pd.testing.assert_frame_equal(read(saved(VARIANTS[variant]))[0], read(saved(CLEAN))[0])


def test_the_clean_file(saved):
    table, kinds, *_ = read(saved(CLEAN))
    assert list(kinds.values()) == ["number"] * 3 + [
        "category",
        "category",
        "date",
        "category",
        "number",
    ]
    assert (
        table["zip"].tolist() == TABLE["zip"].tolist()
        and table["area"].tolist() == TABLE["area"].tolist()
    )
    assert table["sold"].tolist() == TABLE["sold"].tolist()


def test_other_formats(saved, tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    np.savez(
        tmp_path / "t.npz",
        **{
            name: np.array(column.tolist()) if name in ("town", "zip") else column
            for name, column in TABLE.items()
        },
    )
    for name in ("t.parquet", "t.xlsx", "t.npz"):
        pd.testing.assert_frame_equal(read(tmp_path / name)[0], read(saved(CLEAN))[0])


def test_no_header_and_shift_jis(saved):
    table, *_, file = read(saved(as_csv(header=False)))
    assert not file.has_header and table.equals(
        read(saved(CLEAN))[0].set_axis(list("12345678"), axis=1)
    )
    japanese = read(saved("都市,人口\n東京,1396\n大阪,880\n札幌,197\n".encode("shift_jis")))[0]
    assert japanese.to_dict("list") == {"都市": ["東京", "大阪", "札幌"], "人口": [1396, 880, 197]}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", "Faë Dôsâ-Tuçtîgâ|Ruë Vôbî-Niçlédî"),
        ("cp1252", "Faë Dôsâ-Tuçtîgâ|Ruë Vôbî-Niçlédî"),
        ("cp1252", "Müller|Smith"),
        ("cp1252", "Málaga|Genève"),
        ("cp1252", "20°C|£5 off"),
        ("cp932", "あり|なし"),
        ("cp932", "男|女"),
        ("cp932", "ﾄｳｷｮｳ|ｵｵｻｶ"),
        ("utf-16-le", "plain|text"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 40])
def test_short_texts_keep_their_letters(encoding, names, repeats, saved):
    names = names.split("|") * repeats
    content = "name,n\n" + "".join(f"{name},{n}\n" for n, name in enumerate(names))
    assert read(saved(content.encode(encoding)))[0]["name"].tolist() == names


def test_empty_rows_and_titles_are_reported(saved):
    assert read(saved(VARIANTS["empty rows"]))[-1].remarks() == ["Skipped 11 empty rows."]
    assert "House prices" in read(saved(VARIANTS["titles"]))[-1].remarks()[0]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("area", "12x"),
        ("area", "14.6 9"),
        ("area", "1,5"),
        ("id", "oops"),
        ("sold", "2021-13-45"),
        ("sold", "2021-02-31"),
        ("sold", "soon"),
    ],
)
@pytest.mark.parametrize("row", [0, 100])
def test_a_bad_cell_is_named_by_line_and_column(column, cell, row, saved):
    table = TABLE.astype(str)
    table.loc[row, column] = cell
    with pytest.raises(ValueError, match=re.escape(f"line {row + 4}, column '{column}': '{cell}'")):
        read(saved('"Two lines\nof title"\n' + table.to_csv(index=False)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Total\n", "line 242 has 1 cells"),
        (CLEAN[:-25], "line 241 has"),
        (CLEAN + CLEAN, r"line 242 \(where the header repeats\)"),
        (CLEAN.replace("Köln", '"Köln', 1), "line"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:900], "cut off"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("day,n\n01/02/2024,1\n03/04/2024,2\n", "day first or month first"),
        ("day,n\n24/03/15,1\n24/03/16,2\n", "--day-first or --year-first"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(content, message, saved):
    with pytest.raises(ValueError, match=message):
        read(saved(content))


@pytest.mark.parametrize(
    ("content", "options", "value", "noted"),
    [
        ('a,b\n"1,250",1\n', {}, 1250, True),
        ('a,b\n"1,250",0.5\n', {}, 1250, False),
        ("a;b\n1,250;1\n", {}, 1.25, True),
        ("a;b\n1.250;0,5\n", {}, 1250, True),
        ("a,b\n1.250,1\n", {}, 1.25, False),
        ("a,b\n1.250,1\n", {"decimal": ","}, 1250, False),
    ],
)
def test_an_ambiguous_number_follows_its_file_and_is_noted(content, options, value, noted, saved):
    table, _, notes, _ = read(saved(content), **options)
    assert (table["a"][0], "a" in notes) == (value, noted)


@pytest.mark.parametrize(
    ("first", "step", "form", "options"),
    [
        ("1997-03-15", "9D", "%y/%m/%d", {}),
        ("2023-03-15", "9D", "%y/%m/%d", {"dates": "year_first_date"}),
        ("2001-03-15", "200D", "%y/%m/%d", {"dates": "year_first_date"}),
        ("2023-03-15", "9D", "%d/%m/%y", {}),
        ("2001-03-15", "200D", "%d/%m/%y", {}),
        ("2001-03-15", "200D", "%m/%d/%y", {}),
    ],
)
def test_two_digit_years_are_found_at_either_end(first, step, form, options, saved):
    days = pd.date_range(first, periods=50, freq=step)
    content = pd.DataFrame({"day": days, "n": 1}).to_csv(index=False, date_format=form)
    assert read(saved(content), **options)[0]["day"].tolist() == days.tolist()


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%b %Y", "%B %Y"])
def test_months_are_dates(form, saved):
    months = pd.date_range("2021-01-01", periods=30, freq="MS")
    content = pd.DataFrame({"month": months, "n": 1}).to_csv(index=False, date_format=form)
    assert read(saved(content))[0]["month"].tolist() == months.tolist()


def test_learned_kinds_keep_their_meaning_in_another_file():
    kinds = {"day": "day_first_date", "zip": "category", "size": "comma_number"}
    table = read_as(pa.table({"day": ["01/02/2024"], "zip": ["90210"], "size": ["1.250"]}), kinds)
    assert table.to_pylist() == [{"day": pd.Timestamp("2024-02-01"), "zip": "90210", "size": 1250}]
    assert (
        read_as(pa.table({"size": ["1.25"]}), {"size": "comma_number"})["size"][0].as_py() == 1.25
    )
    with pytest.raises(ValueError, match="44704, which is not a date"):
        read_as(pa.table({"day": [44704]}), {"day": "date"})
    with pytest.raises(ValueError, match="day-first date"):
        read_as(pa.table({"day": ["02/13/2024"]}), {"day": "day_first_date"})


@pytest.mark.parametrize(
    ("name", "shape", "numeric", "missing"),
    [
        ("air_quality", (9357, 14), 13, 0),
        ("beer", (365, 7), 6, 0),
        ("holidays", (992, 2), 0, 0),
        ("autos", (201, 26), 16, 51),
        ("horse_colic", (300, 28), 25, 1605),
        ("seoul_bike", (8760, 14), 10, 0),
        ("gistemp", (143, 19), 19, 19),
    ],
)
def test_published_files(name, shape, numeric, missing, shared):
    table, kinds, *_ = read(next((shared / "data/messy").glob(f"{name}*")))
    found = sum(kind.endswith("number") for kind in kinds.values())
    assert (table.shape, found, table.isna().sum().sum()) == (shape, numeric, missing)


def test_a_second_table_in_one_file_is_named(shared):
    with pytest.raises(ValueError, match=r"line 126 .*second table"):
        read(next((shared / "data/messy").glob("algerian*")))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n10,0.5,\n11,0.5,\n12,0.5,7\n", {"a": [10, 11, 12], "b": [0.5] * 3}),
        ('"a","b"\n"r1",10,1\n"r2",11,2\n', {"a": [10, 11], "b": [1, 2]}),
        ("a,c,y\n" + "1.5,x|y,2\n" * 20, {"c": ["x|y"] * 20}),
        ("5,\n6,red\n7,red\n", {"1": [5, 6, 7]}),
        ("a,a,a (2)\n1,2,3\n", {"a": [1], "a (2)": [2], "a (2) (3)": [3]}),
        ("stars,n\n*,1\n**,2\n***,3\n", {"stars": ["*", "**", "***"]}),
        ('a,b\n1,"12 Main St,\nTown"\n2,x\n', {"a": [1, 2]}),
    ],
)
def test_awkward_layouts(content, expected, saved):
    assert read(saved(content))[0][list(expected)].to_dict("list") == expected


@pytest.mark.parametrize(
    "content", ['a,c\n1,"red\n2,blue\n3,green\n', 'a\tb\tc\n1\t"big\tx\n2\tb\tx\n3\t5"\tx\n']
)
def test_a_stray_quote_swallows_no_rows(content, saved):
    with pytest.raises(ValueError, match="line 2: a quote is not closed"):
        read(saved(content))


@pytest.mark.parametrize(
    "cell",
    [
        "2020-01-13 15:15:00+09",
        "13/01/2020 3:15PM",
        "Mon, 13 Jan 2020 15:15:00 GMT",
        "Jan 13, 20 15:15",
        "13Jan2020 15:15",
        "15:15",
    ],
)
def test_date_spellings(cell, saved):
    day = "1970-01-01" if cell == "15:15" else "2020-01-13"
    assert read(saved(f'when,n\n"{cell}",1\n'))[0]["when"][0] == pd.Timestamp(f"{day} 15:15")


def test_a_long_file_in_a_legacy_encoding(saved):
    table = read(saved(("都市,n\n" + "東京都千代田区,1\n" * 400_000).encode("cp932")))[0]
    assert table["都市"].value_counts().to_dict() == {"東京都千代田区": 400_000}
