import csv
import io
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.sources.reader import DateOrder, Skip
from backscroll.sources.times import read_time

ANDROID = "WhatsApp Chat with Rowing.txt"


def test_whatsapp_on_android_gives_only_what_people_wrote(read, samples):
    found = read(samples / ANDROID, zone=ZoneInfo("America/Sao_Paulo"))
    assert found.texts == [
        "Practice is at 7: bring water.\nAnd a towel.",
        "ok",
        "ok",
        "The boat is in shed 2",
    ]
    assert found.times[:2] == ["2025-03-04T00:05:00-03:00", "2025-03-14T13:30:00-03:00"]
    assert len(set(found.names)) == 4
    assert found.skipped == {Skip.NOTICE: 2, Skip.NO_TEXT: 1, Skip.DELETED: 1}
    assert found.notes == []


def test_whatsapp_on_ios_is_named_by_its_zip(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "WhatsApp Chat - Rowing (2).zip", "w") as archive:
        archive.writestr("00000003-PHOTO.jpg", b"\xff\xd8")
        archive.writestr(
            "_chat.txt",
            "[14.03.25, 09:00:00] Rowing: \u200eMessages and calls are end-to-end encrypted.\r\n"
            "[14.03.25, 09:01:30] ~\u202fBo: Hi @\u2068Ana\u2069 \u200e<This message was edited>\r\n"
            "\u200e[14.03.25, 09:02:00] Ana: \u200eimage omitted\r\n"
            "\u200e[14.03.25, 09:03:00] Ana: New oars \u200e<attached: 00000003-PHOTO.jpg>\r\n",
        )
    found = read(tmp_path / "WhatsApp Chat - Rowing (2).zip")
    assert [(m.author, m.content) for m in found.messages] == [("Bo", "Hi @Ana"), ("Ana", "New oars")]
    assert found.messages[0].session_id == "WhatsApp Chat - Rowing"
    assert found.skipped == {Skip.NOTICE: 1, Skip.NO_TEXT: 1}
    assert "--timezone" in found.notes[0]


def test_a_later_whatsapp_export_names_its_messages_as_the_earlier_did(read, read_text, samples):
    later = (samples / ANDROID).read_text("utf-8").split("towel.\n")[1].replace("Bo:", "Bo Lind:")
    found = read_text("WhatsApp Chat with Rowing (1).txt", later, zone=ZoneInfo("Asia/Tokyo"))
    assert found.names == read(samples / ANDROID).names[1:]


@pytest.mark.parametrize(
    "opening",
    [
        "14/03/2025 21:05 -",
        "14.03.25, 21:05 -",
        "2025-03-14, 9:05 p.m. -",
        "14/3/25, 9:05 p.\u00a0m. -",
        "[3/14/25, 9:05:00\u202fPM]",
        "[14.3.2025 klo 21.05.00]",
        "[2025/3/14 下午9:05:00]",
        "2025. 3. 14. 오후 9:05 -",
    ],
)
def test_whatsapp_times_are_read_in_any_locale(read_text, opening):
    assert read_text("chat.txt", f"{opening} Ana: hello").times == ["2025-03-14T21:05:00+00:00"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("chat.txt", "\n03/04/25, 10:00 - Ana: hello"), ("chat.csv", "date,text\n03/04/25 10:00,hello")],
)
def test_a_day_and_month_that_cannot_be_told_apart_are_refused(read_text, name, text):
    found = read_text(name, text)
    assert found.messages == []
    assert found.problems[0].startswith(f"{name}:2: ")
    assert "could be 3 April or 4 March; pass --date-order" in found.problems[0]
    assert read_text(name, text, date_order=DateOrder.DMY).times == ["2025-04-03T10:00:00+00:00"]
    assert read_text(name, text, date_order=DateOrder.MDY).times == ["2025-03-04T10:00:00+00:00"]


def test_a_file_that_settles_its_order_is_not_misread_by_the_option(read, samples):
    assert read(samples / ANDROID, date_order=DateOrder.DMY) == read(samples / ANDROID)


def test_dates_in_both_orders_are_refused(read_text):
    found = read_text("chat.csv", "date,text\n25/03/25,a\n03/04/25,b\n03/25/25,c")
    assert found.messages == []
    assert found.problems[0].startswith("chat.csv:4: day and month are in another order than on line 2")


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),  # noqa: DTZ001
    st.sampled_from(
        [
            ("%d/%m/%y %H:%M", DateOrder.DMY),
            ("%m/%d/%Y, %I:%M %p", DateOrder.MDY),
            ("%y/%m/%d %H:%M", DateOrder.YMD),
            ("%Y-%m-%dT%H:%M", DateOrder.MDY),
            ("%d-%b-%Y %H:%M", DateOrder.MDY),
            ("%A, %B %d, %Y at %I:%M%p", DateOrder.DMY),
        ]
    ),
)
def test_a_time_reads_back_as_it_was_written(moment, style):
    assert read_time(moment.strftime(style[0]), style[1]) == moment.replace(second=0, microsecond=0)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["", "Message export\n\n", "sep=;\n"])
def test_csv_reads_the_same_from_any_spreadsheet(read, read_text, samples, delimiter, title):
    saved = io.StringIO()
    header, *rows = csv.reader(io.StringIO((samples / "team.csv").read_text("utf-8")))
    csv.writer(saved, delimiter=delimiter).writerows(
        [[f" {name.title()}" for name in header], *rows, ["", ""]]
    )
    found = read_text("saved.csv", f"\ufeff{title}{saved.getvalue()}")
    assert found == read(samples / "team.csv")
    assert found.texts[1] == 'Parking costs 4,50 a day.\nHe said "cash only".'
    assert (found.names[0], found.messages[0].author) == (("general", "1"), "Inês")


def test_csv_rows_with_no_id_are_told_apart_by_their_time(read_text):
    found = read_text("chat.csv", "Date,Time,Sender,Text\n13/4/25,9:00,Bo,done\n1/5/25,9:00,Bo,done\n")
    assert found.times == ["2025-04-13T09:00:00+00:00", "2025-05-01T09:00:00+00:00"]
    assert len(set(found.names)) == 2


def test_bad_csv_rows_are_named_and_the_rest_are_read(read_text):
    found = read_text("chat.csv", 'id,date,text\n1,,"a\nb"\n2,soon,c\n3,,d, e\n1.7E+09,,f\n5,,g\n6,,"h\n')
    assert found.texts == ["a\nb", "g"]
    assert found.problems == [
        'chat.csv:4: "timestamp" is not a date: "soon"',
        "chat.csv:5: has 4 cells where the header has 3",
        'chat.csv:6: the id "1.7E+09" was rounded by a spreadsheet; save that column as text',
        "chat.csv:8: is not valid CSV (unexpected end of data); check its quotes",
    ]


def test_what_a_spreadsheet_does_to_numbers_is_undone_or_named(read_text):
    found = read_text("chat.csv", "id,date,text\n12.0,,1.0\n13,46132.75,b\n")
    assert (found.messages[0].external_id, found.texts) == ("12", ["1.0"])
    assert "format that column as a date" in found.problems[0]


def test_csv_with_no_column_of_text_says_which_it_looks_for(read_text):
    assert '"content", "text" or "message"' in read_text("chat.csv", "a,b\n1,2\n").problems[0]


def test_overlapping_csv_files_with_no_session_give_a_row_one_name(read_text):
    rows = [f"2025-04-0{day}T09:00Z,Bo,day {day}\n" for day in (1, 2, 3)]
    first, later = (
        read_text("chat.csv", "time,from,text\n" + "".join(part)) for part in (rows[:2], rows[1:])
    )
    assert first.names[1] == later.names[0]
    assert "--session" in later.notes[0]


def test_the_row_numbers_of_two_csv_files_do_not_clash(read_text):
    first, other = (read_text("chat.csv", f"id,text\n1,{text}\n") for text in ("boats", "trains"))
    assert first.names != other.names
    assert "--session" in other.notes[0]
    assert read_text("chat.csv", "id,text\n1,boats\n", session="club").notes == []


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_csv_line_that_is_not_utf8_is_named_whatever_ends_the_lines(read_text, ending):
    found = read_text("chat.csv", ending.join([b"id,text", "1,Åsa".encode(), b"2,caf\xe9"]))
    assert found.problems == ["chat.csv:3: is not UTF-8 text; save the file as UTF-8"]
