import gzip
import zipfile

import polars as pl
import pytest
import xlsxwriter

from ratings.errors import RatingsError
from ratings.reading import limits, read

HEADER = "model_a,model_b,winner\n"
RECORD = '{"model_a": "x", "model_b": "y", "winner": "tie", "extra": %s}'


@pytest.fixture(autouse=True)
def small_allowance(monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", limits.MB)


def test_a_gzip_bomb_is_refused(save):
    with pytest.raises(RatingsError, match="unpacks to more than 200 times"):
        read(save(gzip.compress((HEADER + "x,y,tie\n" * 1_000_000).encode())))


def test_an_xlsx_bomb_is_refused_even_if_it_lies_about_its_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 8 * limits.MB)
        archive.infolist()[0].file_size = 10
    with pytest.raises(RatingsError, match="unpacks to more than 200 times"):
        read(tmp_path / "v.xlsx")


def test_a_workbook_with_a_cell_in_the_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "v.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "model_a")
        sheet.write(1_000_000, 1_000, "x")
    with pytest.raises(RatingsError, match="spans more than 20,000,000 cells"):
        read(tmp_path / "v.xlsx")


def test_a_parquet_bomb_is_refused(tmp_path):
    pl.DataFrame({"model_a": ["x" * 8 * limits.MB]}).write_parquet(tmp_path / "v", statistics=False)
    with pytest.raises(RatingsError, match="unpacks to more than 200 times"):
        read(tmp_path / "v")


@pytest.mark.parametrize("depth", [70, 100_000])
@pytest.mark.parametrize("form", ["{0}\n{1}", "[{0},{1}]"])
def test_deep_nesting_is_refused(save, depth, form):
    with pytest.raises(RatingsError, match="row 2 is nested more than 64 levels"):
        read(save(form.format(RECORD % 1, RECORD % ("[" * depth + "]" * depth))))


def test_deep_nesting_inside_a_cell_is_refused(save):
    with pytest.raises(RatingsError, match=r"row 2, column 'conv_metadata': .* nested more than"):
        read(save("model_a,model_b,winner,conv_metadata\nx,y,tie," + "[" * 100_000))


def test_brackets_inside_text_are_no_nesting(save):
    assert len(read(save(RECORD % ('"\\"' + "[" * 500 + '"')))) == 1


def test_too_many_rows_or_columns_are_refused(save, monkeypatch):
    with pytest.raises(RatingsError, match="more than 2,000 columns"):
        read(save("model_a,model_b,winner" + ",x" * 2000))
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(RatingsError, match="more than 2 rows"):
        read(save(HEADER + "x,y,tie\n" * 3))


def test_an_endless_row_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", limits.MB)
    with pytest.raises(RatingsError, match="a row of more than 1 MB"):
        read(save(HEADER + "x" * 10 * limits.MB))
