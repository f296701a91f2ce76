"""Files as people save them read as the clean file does."""

import datetime
import gzip
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import houses

from steepest import TableFile, tables
from steepest.tables.inference import infer_columns
from steepest.tables.learning import given_style
from steepest.tables.typed import typed_table

TABLE = houses()
CLEAN = TABLE.to_csv(index=False)


def read(path, **settings):
    """A file's filled rows, its columns' types, the notes on them, and its source."""
    source = tables.open_file(TableFile(path, **settings))
    head, _ = source.head(source.names)
    with source.locating_bad_cells():
        asked = [tables.Column(name, "") for name in source.names]
        found = infer_columns(head, asked, given_style(source), settings.get("date_order"), 1)
        typed = typed_table(head, found.columns, given_style(source)._replace(decimal="."), 1)
    frame = typed.to_pandas().dropna(how="all").reset_index(drop=True)
    return frame, {each.name: each.type_name for each in found.columns}, found.notes, source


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
    "windows": as_csv(lineterminator="\r\n"),
    "units under the names": CLEAN.replace("\n", "\n,m2,count,,,day,,EUR\n", 1),
    "types and roles under the names": CLEAN.replace("\n", "\nc,c,c,d,d,t,d,c\n,,,meta,,,,\n", 1),
    "comments": "# Sales, by town\n#\n" + CLEAN + "# The end\n",
    "comments among the rows": CLEAN.replace("\n", "\n# Checked\n", 3),
    "numpy's header": "# " + CLEAN,
    "prose": "Sales\n\nOne row for each sale, by town, since 2020\n-----\n" + CLEAN,
    "a header that ends in a comma": CLEAN.replace("\n", ",\n", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "compact dates": as_csv(date_format="%Y%m%dT%H%M%S"),
    "a unit": TABLE.assign(area=TABLE.area.map("{} m²".format)).to_csv(index=False),
    "infinity for a gap": as_csv(na_rep="inf"),
    "arff": "% Sales\n@RELATION sales\n"
    + "".join(f"@attribute '{name}' string\n" for name in TABLE)
    + "\n@data\n"
    + as_csv(header=False, na_rep="?", quotechar="'", quoting=2)
    + "%\n",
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


def test_no_header(saved):
    table, *_, source = read(saved(as_csv(header=False)))
    assert not source.named
    assert table.equals(read(saved(CLEAN))[0].set_axis(list("12345678"), axis=1))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_text_that_is_not_utf_8_needs_its_encoding(encoding, saved):
    path = saved(CLEAN.encode(encoding), "other.csv")
    with pytest.raises(tables.ReadError, match=r"not utf-8 text.*TableFile\(encoding"):
        read(path)
    assert read(path, encoding=encoding)[0].equals(read(saved(CLEAN))[0])


def test_what_is_skipped_is_reported_and_can_be_given(saved):
    assert (
        "2 lines above the rows, from 'House prices'" in read(saved(VARIANTS["titles"]))[3].notes[0]
    )
    path = saved("1,2,3,4,5,6,7,8\nSales\n" + CLEAN, "odd.csv")
    with pytest.raises(tables.ReadError, match=r"line 2 has 1 cell.*skip"):
        read(path)
    assert read(path, skip=2)[0].equals(read(saved(CLEAN))[0])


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
        (CLEAN + "Total\n", "line 242 has 1 cell"),
        ("colour,n\n#ff0000,1\n#00ff00,2\n#0000ff\n", "line 4 has 1 cell"),
        ("a,b,c\n<1,<2,x\n" + "".join(f"{n},{n},x\n" for n in range(20)), "'<1' is not a number"),
        (CLEAN[:-25], "line 241 has"),
        (CLEAN + CLEAN, r"line 242 \(where the header repeats\)"),
        (CLEAN.replace("Köln", '"Köln', 1), "line"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:900], "cut off"),
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("day,n\n01/02/2024,1\n03/04/2024,2\n", "day first or month first"),
        ("day,n\n24/03/15,1\n24/03/16,2\n", "day first or year first"),
        (CLEAN.replace("Köln", "Köln,", 1), "has 9 cells"),
        (as_csv(header=False).replace("Köln,", "", 1), "has 7 cells"),
        ("a,b\n1.5,2.5,7\n2.5,1.5,8\n", "could lack the first or the last"),
        ('{"a": 1, "b": 2}\n', "JSON"),
        ('spam\ttext\nyes\t"Hi, you\nno\t"Bye, you\nno\tSo long\n', "a quote is not closed"),
        ("a,b\nx,1,\ny,2,note\n", "could lack the first or the last"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF"),
        ("1 1:0.5 3:2\n-1 2:1 3:7\n", "libsvm"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not utf-8 text"),
        ("a,b\n1,2\n" + "7" * 5_000_000, "line 3 is longer than the limit"),
    ],
    ids=lambda value: repr(value[-25:]),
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
        ("2023-03-15", "9D", "%y/%m/%d", {"date_order": "year"}),
        ("2001-03-15", "200D", "%y/%m/%d", {"date_order": "year"}),
        ("2023-03-15", "9D", "%d/%m/%y", {}),
        ("2001-03-15", "200D", "%d/%m/%y", {"date_order": "day"}),
        ("1940-03-15", "400D", "%d/%m/%y", {}),
        ("2001-03-15", "200D", "%m/%d/%y", {}),
    ],
)
def test_two_digit_years_are_found_at_either_end(first, step, form, options, saved):
    days = pd.date_range(first, periods=50, freq=step)
    content = pd.DataFrame({"day": days, "n": 1}).to_csv(index=False, date_format=form)
    assert read(saved(content), **options)[0]["day"].tolist() == days.tolist()


@pytest.mark.parametrize("form", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y"])
def test_months_are_dates(form, saved):
    months = pd.date_range("2021-01-01", periods=30, freq="MS")
    content = pd.DataFrame({"month": months, "n": 1}).to_csv(index=False, date_format=form)
    assert read(saved(content))[0]["month"].tolist() == months.tolist()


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
    encoding = "cp932" if name == "holidays" else None
    table, kinds, *_ = read(next((shared / "data/messy").glob(f"{name}*")), encoding=encoding)
    found = sum(kind.endswith("number") for kind in kinds.values())
    assert (table.shape, found, table.isna().sum().sum()) == (shape, numeric, missing)


def test_a_second_table_in_one_file_is_named(shared):
    with pytest.raises(ValueError, match=r"line 126 .*second table"):
        read(next((shared / "data/messy").glob("algerian*")))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n10,0.5,\n11,0.5,\n12,0.5,\n", {"a": [10, 11, 12], "b": [0.5] * 3}),
        ("a,b\nx,10,1\nx,11,2\n", {"1": ["x", "x"], "a": [10, 11]}),
        ('"a" "b"\n"1" 7.5 "x, y"\n"2" 8.5 "z, y"\n', {"a": [7.5, 8.5], "b": ["x, y", "z, y"]}),
        ("1.5 2\n#paused\n3.5 1\n2.5 1\n", {"1": [1.5, 3.5, 2.5]}),
        ("# a b\n1.5 2\n3.5 1\n", {"a": [1.5, 3.5]}),
        ('1.5  2\t"p q"\n2.5   3\t"r"\n', {"2": [2, 3], "3": ["p q", "r"]}),
        ("room\tn\nRoom 5\t1\nRoom 6\t2\n", {"room": ["Room 5", "Room 6"]}),
        ("Source,WDI\n\nland,2019,2020,2021\nA,5,2,7\nB,6,1,8\n", {"2020": [2, 1]}),
        ("Price,Close,Open\nTicker,X,X\nDate,,\n" + "2024-01-02,5,6\n" * 4, {"Close": [5] * 4}),
        ("lat,lon,up,zone\n52,13,38,0\n\nday,rain,sun\n1,2,3\n2,5,1\n", {"rain": [2, 5]}),
        ("land,2019,2020\n" + "A,7,5\nB,6,8\n" * 10, {"2020": [5, 8] * 10}),
        ('n, who\n1, "Ash, Al"\n2, "Oak, Jo"\n', {"n": [1, 2], "who": ["Ash, Al", "Oak, Jo"]}),
        ("a,b\n" + "many,more\n" * 2 + "2,4\n" * 6, {"a": ["many"] * 2 + ["2"] * 6}),
        (
            "@relation r\n@attribute a real\n@attribute b string\n@data\n% x, y\n1, 'p'\n",
            {"b": ["p"]},
        ),
        ("#,name\n1,Ivy\n2,Oak\n", {"#": [1, 2]}),
        ("#ff0000,1\n#00ff00,2\nblue,3\n", {"2": [1, 2, 3]}),
        ("p,x,s\ne,x,y\np,b,s\n", {"1": ["p", "e", "p"]}),
        ('t,a,b\n"one, two, three\nfour",1,2\nfive,3,4\n', {"a": [1, 3]}),
        (f"code,n\n{2**60},1\n{2**60 + 1},2\n", {"code": [str(2**60), str(2**60 + 1)]}),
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
        "Mon Jan 13 15:15:00 2020",
        "13/Jan/2020:15:15:00 +0100",
        "January 13th, 2020 3:15 pm",
        "2020年1月13日 15:15",
        "15:15",
    ],
)
def test_date_spellings(cell, saved):
    day = "1970-01-01" if cell == "15:15" else "2020-01-13"
    assert read(saved(f'when,n\n"{cell}",1\n'))[0]["when"][0] == pd.Timestamp(f"{day} 15:15")


def test_a_long_file_in_a_legacy_encoding(saved):
    table = read(
        saved(("都市,n\n" + "東京都千代田区,1\n" * 400_000).encode("cp932")), encoding="cp932"
    )[0]
    assert table["都市"].value_counts().to_dict() == {"東京都千代田区": 400_000}


def workbook(tmp_path, change):
    book = openpyxl.Workbook()
    for row in [["side", "y"], *(["NS"[n // 3 % 2], n + 0.5] for n in range(12))]:
        book.active.append(row)
    change(book, book.active)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def hide_a_larger_sheet(book, _):
    hidden = book.create_sheet("codes")
    hidden.sheet_state = "hidden"
    for n in range(50):
        hidden.append([n, n])


def add_spread_out_notes(book, _):
    notes = book.create_sheet("notes")
    notes["A1"], notes["Z40"] = "Read me", "The end"


@pytest.mark.parametrize(
    "change",
    [
        hide_a_larger_sheet,
        add_spread_out_notes,
        lambda _, sheet: sheet.merge_cells("A2:A4"),
        lambda _, sheet: sheet.cell(1_048_576, 16_384, "stray"),
        lambda _, sheet: sheet.cell(30, 9, "stray"),
    ],
)
def test_a_workbooks_table_is_its_visible_sheet_of_most_cells(change, tmp_path):
    assert read(workbook(tmp_path, change))[0].to_dict("list") == {
        "side": list("NNNSSS" * 2),
        "y": [n + 0.5 for n in range(12)],
    }


def test_a_workbooks_dates_before_1900_are_refused(tmp_path):
    path = workbook(tmp_path, lambda _, sheet: sheet.cell(3, 2, datetime.date(1850, 3, 1)))
    with pytest.raises(tables.ReadError, match="row 3 has a date before 1900"):
        read(path)


def test_an_archive_is_split_only_by_the_usual_names(tmp_path):
    path, column = tmp_path / "t.npz", np.arange(3)
    np.savez(path, score=column, test_score=column, restraint=column)
    assert tables.open_file(path).names == ["score", "test_score", "restraint"]
    np.savez(path, X_train=np.eye(3), train_labels=column)
    assert tables.open_file(path).names == ["X0", "X1", "X2", "labels"]
    with pytest.raises(tables.ReadError, match="no test part"):
        tables.open_file(path, part="test")


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    for number in range(12):
        (folder := tmp_path / f"year={2000 + number // 6}").mkdir(exist_ok=True)
        pd.DataFrame({"n": [number]}).to_parquet(folder / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path)[0].to_dict("list") == {"n": [*range(12)], "year": [2000] * 6 + [2001] * 6}
    pd.DataFrame({"m": [1]}).to_parquet(folder / "part.12.parquet")
    with pytest.raises(tables.ReadError, match="differ in their columns"):
        read(tmp_path)


def test_no_row_is_lost_or_repeated_around_a_late_comment(saved):
    rows = [f"{n},{'x' * 400}\n" for n in range(15_000)]
    content = "n,text\n" + "".join(rows[:14_000]) + "# A pause\n" + "".join(rows[14_000:])
    assert read(saved(content))[0]["n"].tolist() == list(range(15_000))


def test_only_levels_among_numbers_get_a_note(saved):
    _, _, notes, _ = read(saved("pay,seats\n" + "<=50K,2\n>50K,(more)\n" * 10))
    assert notes == {"seats": "not read as numbers, since one is '(more)'"}


def test_a_header_that_lacks_a_name_is_reported(saved):
    assert "one name short" in read(saved("a,b\nx,10,1\ny,11,2\n"))[3].notes[0]


def test_quotes_can_be_plain_characters(saved):
    path = saved('spam\ttext\nyes\t"Hi, you\nno\t"Bye\nno\tSo long\n')
    schema = tables.open_training(TableFile(path, quotes=False), "spam", classifies=True).schema
    assert tables.read(schema, path)["text"].to_pylist() == ["Hi, you", "Bye", "So long"]
