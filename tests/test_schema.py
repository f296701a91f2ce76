"""One schema reads the same rows in the same way, however they arrive."""

import json
import math
import threading
import uuid

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import python
from samples import houses

from steepest import TableFile, tables
from steepest.tables import ReadError, Schema, open_training

TABLE = houses()
X, Y = TABLE.drop(columns="price"), TABLE.price
SCHEMA = open_training(X, Y, classifies=False).schema


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.csv", encoding="utf-8"):
    with open(name, "w", encoding=encoding) as file:
        file.write(text)
    return name


def written(method, name, **options):
    method(name, **options)
    return name


def schema_of(X, y=None, **options):
    y = np.arange(len(X)) + 0.5 if y is None else y
    return open_training(X, y, classifies=False, **options).schema


ARRIVALS = {
    "reordered": lambda X: X.iloc[:, ::-1],
    "shouted names": lambda X: X.rename(columns=str.upper),
    "further columns": lambda X: X.assign(collect=1, junk=[{}] * len(X)),
    "categoricals": lambda X: X.astype({"town": "category", "area": "category"}),
    "text": lambda X: X.astype(str),
    "nullable": lambda X: X.convert_dtypes(),
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "record batch": lambda X: pa.record_batch(X.iloc[:, ::-1]),
    "string views": lambda X: pa.table(X).set_column(
        3, "town", pa.array(X.town.tolist(), pa.string_view())
    ),
    "objects": lambda X: X.to_numpy(),
    "numpy strings": lambda X: X.astype(str).to_numpy(str).astype(np.dtypes.StringDType()),
    "lists": lambda X: X.to_numpy().tolist(),
    "dict of columns": lambda X: X.to_dict("list"),
    "dicts": lambda X: X.to_dict("records"),
    "dask": lambda X: dd.from_pandas(X.iloc[:, ::-1], npartitions=3),
    "csv": lambda X: written(X.to_csv, "t.csv"),
    "no header": lambda X: written(X.to_csv, "t.csv", header=False, index=False),
    "european": lambda X: written(X.to_csv, "t.csv", sep=";", decimal=",", date_format="%d.%m.%Y"),
    "parquet": lambda X: written(X.to_parquet, "t.parquet"),
    "excel": lambda X: written(X.to_excel, "t.xlsx"),
}


@pytest.mark.parametrize("form", ARRIVALS)
def test_every_form_gives_the_same_rows(form):
    assert tables.read(SCHEMA, ARRIVALS[form](X)).equals(tables.read(SCHEMA, X))


def as_few(table):
    columns = [
        c.to_pylist() if pa.types.is_large_string(c.type) else tables.as_floats(c).tolist()
        for c in table.columns
    ]
    return [list(row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("form", ["reordered", "nullable", "polars", "objects", "lists", "dicts"])
def test_the_quick_path_takes_the_usual_forms(form):
    np.testing.assert_equal(
        tables.read_few(SCHEMA, ARRIVALS[form](X[:16])), as_few(tables.read(SCHEMA, X[:16]))
    )


@pytest.mark.parametrize("kind", ["number", "comma_number", "category", "date"])
def test_the_quick_path_agrees_with_the_general_one_or_declines(kind):
    times = pd.Timestamp("1960-03-01 10:30:00.7"), pd.Timestamp("2024-03-01", tz="Asia/Tokyo")
    cells = [0, -0.0, 7, 7.0, 0.1, np.float32(0.1), 2**60, 3.6e10, True, math.inf, math.nan, None]
    cells += [pd.NA, pd.NaT, "7", " 7.0", "1.250", "NA", "", "TRUE", "-999", -999.0, "u\u0308"]
    cells += ["2024-03-01", "2024-03-01T10:30", "2024-02-31", *times, times[0].date()]
    cells += [np.timedelta64(5, "ms"), np.datetime64("2024-03-01"), times[1].tz_convert("UTC")]
    schema, taken = Schema((tables.Column("a", **tables.TYPE_NAMES[kind], zone="Asia/Tokyo"),)), 0
    for cell in cells:
        if (quick := tables.read_few(schema, {"a": cell})) is not None:
            np.testing.assert_equal(quick, as_few(tables.read(schema, {"a": cell})), repr(cell))
            taken += 1
    assert taken >= 8
    schema = Schema(schema.columns, style=schema.style._replace(missing=("-999",)))
    assert tables.read_few(schema, {"a": -999}) is None


def test_a_schema_survives_json_and_remembers_its_files_style():
    rows = "".join(f"{n}.250;{n % 7},5;{n + 13}/01/68;{n};Zü\n" for n in range(1, 9))
    path = saved("a;b;day;y;town\n" + rows, encoding="cp1252")
    schema = schema_of(TableFile(path, encoding="cp1252", missing=["-1"]), "Y")
    assert Schema.from_json(json.loads(json.dumps(schema.to_json(), allow_nan=False))) == schema
    expected = {"a": 8250, "b": None, "day": pd.Timestamp("1969-02-01"), "town": "Zü"}
    for encoding in ("cp1252", "utf-8"):
        new = saved("a;b;day;town\n8.250;-1;01/02/69;Zü\n", encoding=encoding)
        assert tables.read(schema, TableFile(new, encoding=encoding)).to_pylist() == [expected]
    with pytest.raises(ReadError, match="decimal point or a decimal comma"):
        tables.read(schema, saved("a,b,day,town\n8.250,1,01/02/69,x\n"))
    with pytest.raises(ReadError, match=r"line 2, column 'day'.*day-first date"):
        tables.read(schema, saved("a;b;day;town\n1;1;02/13/69;x\n"))


def test_every_row_is_read_even_if_it_is_empty():
    schema = Schema.of_numbers(2, ["a", "b"])
    frame = pd.DataFrame({"a": [np.nan, 1, np.nan, 2], "b": [np.nan, 1, np.nan, 2]})
    for name in ("t.csv", "t.parquet", "t.xlsx"):
        getattr(frame, {"csv": "to_csv", "xlsx": "to_excel"}.get(name[2:], "to_parquet"))(
            name, index=False
        )
        assert tables.read(schema, name)["a"].to_pylist() == [None, 1, None, 2]
    with pytest.warns(UserWarning, match="Skipped 1 line"):
        assert len(tables.read(schema, saved("New rows of May\na,b\n1,2\n"))) == 1
    column = tables.read(Schema.of_numbers(1, ["a"]), saved("a\n\n1\n\n2\n"))["a"]
    assert column.to_pylist() == [None, 1, None, 2]


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("category", "TOWN\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ("number", "Town\n1,5\n2,5\n", [1.5, 2.5]),
        ("number", "1 250\n2 500\n", [1250, 2500]),
        ("number", "id;TOWN\n7;1,5\n8;2,5\n", [1.5, 2.5]),
    ],
)
def test_a_lone_column_is_not_split_inside_its_cells(kind, text, expected):
    schema = Schema((tables.Column("town", kind),), target=tables.Column("y", "number"))
    assert tables.read(schema, saved(text))["town"].to_pylist() == expected


def test_notes_and_a_total_under_the_table_are_no_rows_to_learn_from():
    rows = "".join(f"{n % 9},{n}.5\n" for n in range(20))
    path = saved(f"rooms,y\n{rows}Total,200\n,\nSource: a survey,\n")
    table = open_training(path, "y", classifies=False)
    assert table.schema.column_types == {"rooms": "number"}
    assert tables.joined(table.batches()).y.tolist() == [n + 0.5 for n in range(20)]


def test_instants_are_read_in_trainings_zone():
    times = pd.date_range("2024-03-01", periods=40, freq="13h", tz="America/New_York")
    forms = [
        times,
        times.tz_convert("UTC"),
        times.astype(str),
        times.tz_convert("Asia/Tokyo").astype(str),
    ]
    for trained in forms:
        schema = schema_of(pd.DataFrame({"at": trained}))
        results = [tables.read(schema, pd.DataFrame({"at": each})) for each in forms]
        assert all(result.equals(results[0]) for result in results)
    local = tables.read(schema_of(pd.DataFrame({"at": times})), pd.DataFrame({"at": forms[1]}))
    assert local["at"].to_pylist() == times.tz_localize(None).tolist()


def test_numbered_columns_are_matched_by_their_numbers():
    frame = pd.DataFrame(np.arange(6.0).reshape(2, 3) + 0.5)
    for trained in (frame, frame[[1, 2, 0]]):
        schema = schema_of(trained)
        for new in (
            frame,
            frame[[2, 1, 0]],
            written(frame[[2, 0, 1]].to_csv, "t.csv", index=False),
            written(frame.to_csv, "indexed.csv"),
        ):
            assert tables.read(schema, new).equals(tables.read(schema, trained))


def test_codes_keep_one_spelling():
    code, key = 36_061_000_100, uuid.uuid4()
    schema = Schema((tables.Column("c", "category"),))
    assert tables.read(schema, {"c": [float(code), None]})["c"].to_pylist() == [str(code), None]
    assert tables.read(schema, {"c": key})["c"].to_pylist() == [str(key)]
    assert tables.respell(["3.60610001e+10", "Zu\u0308rich", "1E5", None]) == [
        str(code),
        "Zürich",
        "1E5",
        None,
    ]


def test_cells_of_unusual_types():
    days, key = pd.date_range("2024-01-01", periods=2, freq="MS"), uuid.UUID(int=7)
    months = pd.DataFrame({"c": days.to_period("M")})
    assert tables.read(schema_of(months), months)["c"].to_pylist() == days.tolist()
    levels = Schema((tables.Column("c", "category"),))
    for cells in (days.as_unit("ns"), days.as_unit("s"), days.astype(str)):
        assert tables.read(levels, {"c": cells})["c"].to_pylist() == ["2024-01-01", "2024-02-01"]
    objects = pl.DataFrame({"c": pl.Series([key], dtype=pl.Object)})
    assert tables.read(levels, objects)["c"].to_pylist() == [str(key)]
    mixed = [days[0].date(), days[1] + pd.Timedelta(hours=9)]
    assert tables.read(schema_of(months), {"c": mixed})["c"][1].as_py() == mixed[1]
    masked = np.ma.masked_array([[1.0], [2.0]], [[True], [False]])
    assert tables.read(Schema.of_numbers(1), masked)[0].to_pylist() == [None, 2]
    vectors = Schema((tables.Column("v", "vector", size=2),))
    assert tables.read(vectors, {"v": [1, 2]})[0].to_pylist() == [[1, 2]]


def test_only_a_name_or_the_lack_of_one_makes_an_id():
    frame = pd.DataFrame({"day": range(50), "row_id": range(50), "y": np.arange(50) + 0.5})
    assert schema_of(frame, "y").column_types == {"day": "number", "row_id": "ignore"}
    assert schema_of(frame.to_numpy()).column_types["0"] == "number"
    assert schema_of(written(frame.to_csv, "t.csv"), "y").column_types["1"] == "ignore"
    headless = written(frame.to_csv, "t.csv", header=False, index=False)
    assert schema_of(headless, -1).column_types == {"1": "ignore", "2": "number"}
    dated = frame.set_index(pd.date_range("2024", periods=50))
    assert schema_of(written(dated.to_csv, "t.csv"), "y").column_types["1"] == "date"


def test_free_text_and_vectors_are_found():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 3)).astype("f4")
    frame = pd.DataFrame(
        {
            "review": [" ".join(rng.choice(["good", "bad", "food", "slow"], 6)) for _ in vectors],
            "感想": ["".join(rng.choice(list("料理が美味しい遅"), 9)) for _ in vectors],
            "city": rng.choice(["New York", "San Jose", "El Paso"], 200),
            "serial": [f"N{n}X" for n in range(200)],
            "embedding": [None, *vectors[1:]],
        }
    )
    vectors[0] = np.nan
    for X in (
        frame,
        written(frame.to_csv, "t.csv", index=False),
        written(frame.to_parquet, "t.pq"),
    ):
        schema = schema_of(X, np.arange(200.0))
        assert list(schema.column_types.values()) == ["text"] * 2 + ["category"] * 2 + ["vector"]
        read = tables.as_floats(tables.read(schema, X)["embedding"])
        np.testing.assert_allclose(read, vectors, atol=1e-6)
    row = frame.iloc[5].to_dict()
    assert tables.read_few(schema, row)[0][-1].tolist() == vectors[5].tolist()
    with pytest.raises(ReadError, match="not a list of 3 numbers"):
        tables.read(schema, row | {"embedding": [1.0]})


@pytest.mark.parametrize("whole", [True, False])
def test_weights_groups_and_times_stay_with_their_rows(whole, monkeypatch):
    monkeypatch.setattr("steepest.tables.source.HEAD_BYTES", 1 << 27 if whole else 0)
    frame = TABLE.assign(price=TABLE.price.mask(TABLE.index % 7 == 0))
    lazy, kept = dd.from_pandas(frame, npartitions=4), frame.dropna(subset="price")
    by_name = {"sample_weight": "area", "groups": "town", "time": "sold"}
    by_value = {role: frame[name] for role, name in by_name.items()}
    for roles in (by_name, by_value, {role: lazy[name] for role, name in by_name.items()}):
        table = open_training(lazy, "price", classifies=None, **roles)
        rows = tables.joined(table.batches())
        assert table.whole == whole and "35 rows" in table.remarks()[0]
        assert (rows.y.tolist(), rows.weights.tolist()) == (kept.price.tolist(), kept.area.tolist())
        assert pd.factorize(rows.groups)[0].tolist() == pd.factorize(kept.town)[0].tolist()
        assert rows.time.tolist() == [time.timestamp() for time in kept.sold]
        assert ("town" in rows.table.column_names) == (roles is not by_name)
        assert table.schema.names == list(X) and "sold" in rows.table.column_names


def test_a_validation_file_is_read_as_training_was():
    TABLE.to_csv("t.csv", index=False, date_format="%d/%m/%Y")
    few = TABLE[(TABLE.sold.dt.day <= 12)][:5]
    few.iloc[:, ::-1].to_csv("v.csv", index=False, date_format="%d/%m/%Y")
    rows = open_training("t.csv", "price", classifies=False, X_val="v.csv").validation
    assert rows.table.equals(tables.read(SCHEMA, few)) and rows.y.tolist() == few.price.tolist()


def test_a_validation_files_labels_take_trainings_type():
    TABLE.to_csv("v.csv", index=False)
    table = open_training(TABLE, "garden", classifies=True, X_val="v.csv")
    assert table.validation.y.tolist() == TABLE.garden.tolist() and table.schema.event == "True"


def test_dask_gives_a_lazy_result():
    def first_column(table):
        return tables.as_floats(table[0])

    frame = dd.from_pandas(X, npartitions=3)
    result = tables.map_rows(SCHEMA, first_column, frame[frame.area > 100])
    assert isinstance(result, da.Array) and result.compute().tolist() == [*X.area[X.area > 100]]
    matrix = da.from_array(np.eye(4), 2)
    assert tables.map_rows(Schema.of_numbers(4), first_column, matrix).compute().tolist() == [
        1,
        0,
        0,
        0,
    ]


def test_what_is_no_table_is_refused_by_its_cause():
    for X_bad, cause in [
        (X.rename(columns={"id": "area"}), "two columns of the same name, 'area'"),
        (X.drop(columns="area"), "no column 'area'"),
        (X.assign(area="big"), "row 1, column 'area': 'big' is not a number"),
        (saved("x", "picture.png"), "image/png"),
    ]:
        with pytest.raises(ReadError, match=cause):
            tables.read(SCHEMA, X_bad)


def test_one_job_starts_no_thread(monkeypatch):
    frame = pd.DataFrame(np.ones((30_000, 8))).astype(str)
    monkeypatch.setattr(threading.Thread, "start", None)
    assert len(tables.read(schema_of(frame), frame)) == 30_000


def test_reading_a_file_needs_no_scikit_learn():
    code = (
        "import sys; from steepest.tables import *;"
        f"print(len(read(Schema.of_numbers(2), {saved('1,2')!r})), 'sklearn' in sys.modules)"
    )
    assert python(code).stdout == "1 False\n"
