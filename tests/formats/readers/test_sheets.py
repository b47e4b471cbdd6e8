import datetime
import io

import openpyxl
import pytest

from studio.cli.main import main
from studio.design import InputError, design_from_data, dump_yaml, load_design
from studio.formats.sheets import rules_as_csv, rules_as_workbook
from tests.formats.readers.building import account, file, read

HEADING = "Name,Priority,Direction,Access,Protocol,Source,Destination,Port"
CLEAN = f'{HEADING}\nweb,1000,Inbound,Allow,Tcp,"10.0.0.0/24,10.0.1.5",*,"80,443"\nrest,4000,Inbound,Deny,*,*,*,*\n'
WEB = ["web", 1000, "Inbound", "Allow", "Tcp", "10.0.0.0/24\n10.0.1.5", "*", "80;443"]
REST = ["rest", 4000, "Inbound", "Deny", "*", "*", "*", "*"]


def design_of(content):
    return read(file(content, "edge.csv")).design


def workbook(*rows, title="Sheet1", prepare=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    prepare(book.active)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_sheet_with_no_nsg_column_is_named_after_its_file():
    web, rest = design_of(CLEAN).nsgs["edge"].rules
    assert (web.priority, web.source, web.ports) == (1000, ("10.0.0.0/24", "10.0.1.5"), ("80", "443"))
    assert (rest.access, rest.protocol, rest.source) == ("Deny", "Any", ("Any",))


SAVED = {
    "Excel's UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("/24\t", "/24,").replace("80\t", "80,").encode("utf-16"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles and blank rows": "Owner: network team\nRègles\n,,,\n".encode("cp1252")
    + CLEAN.replace("\n", "\n\n").encode(),
    "PowerShell's type line": "#TYPE Selected.PSSecurityRule\n" + CLEAN,
    "a repeated heading": CLEAN.replace("rest,", f"{HEADING}\nrest,"),
    "a footer": CLEAN + "Total,2\nExported on Monday\n",
    "spaces": CLEAN.replace(",", " , "),
    "thousands": CLEAN.replace("1000", '"1,000"').replace("4000", "4000.0"),
    "other words": CLEAN.replace("Inbound", "in").replace("Deny", "BLOCK").replace("*", "any"),
    "empty cells": CLEAN.replace("*", ""),
    "other headings": CLEAN.replace(HEADING, "Rule_Name,PRIO,In/Out,Action,proto,Src IP(s),Dest CIDR,Dst Port Range"),
    "direction as a title": "Inbound security rules\n" + CLEAN.replace("Direction,", "").replace("Inbound,", ""),
    "a workbook": workbook(["Edge rules"], [], HEADING.split(","), WEB, [], REST),
    "merged cells": workbook(HEADING.split(","), WEB, REST, prepare=lambda sheet: sheet.merge_cells("C2:C3")),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=list(SAVED))
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(content):
    assert design_of(content) == design_of(CLEAN)


def test_ports_that_excel_took_for_a_number_are_read_as_they_are_shown():
    def prepare(sheet):
        sheet["H2"].number_format = "#,##0"

    assert design_of(workbook(HEADING.split(","), [*WEB[:-1], 80443], REST, prepare=prepare)) == design_of(CLEAN)


def test_an_nsg_is_named_by_its_column_or_its_worksheet():
    assert list(design_of(workbook(HEADING.split(","), WEB, title="nsg-web")).nsgs) == ["nsg-web"]
    design = design_of(workbook(["NSG", *HEADING.split(",")], ["a", *WEB], [None, *REST], ["b", *REST]))
    assert {key: len(nsg.rules) for key, nsg in design.nsgs.items()} == {"a": 2, "b": 1}


def test_rows_and_columns_that_are_not_read_are_listed():
    imported = read(CLEAN.replace("Port\n", "Port,Ticket\n").replace("rest", "#rest"))
    assert "column Ticket" in account(imported)
    assert "row 3 of input0: it is commented out" in account(imported)


FAULTS = {
    r":2: column Access: 'Alow' is not one of": CLEAN.replace("Allow", "Alow"),
    r":2: column Priority: is empty": CLEAN.replace("1000", ""),
    r":2: column Source: '10.0.1' is not an address": CLEAN.replace("10.0.1.5", "10.0.1"),
    r":2: column Source: 'web-servers' is not an address": CLEAN.replace("10.0.1.5", "web-servers"),
    r":2: column Port: '1,433' may be one port or two": CLEAN.replace("80,443", "1,433"),
    r":2: the row has more cells": CLEAN.replace('"80,443"', "80,443"),
    r":3: column Source: the row ends before": CLEAN.removesuffix(",*,*,*\n"),
    r":2: has a quotation mark": CLEAN.partition("10.0.1.5")[0],
    r":3: column Name: .* already has a rule named 'web'": CLEAN.replace("rest", "web"),
    r":1: there is no column for source.*Quelle": CLEAN.replace("Source", "Quelle"),
    r"turned this into the date": workbook(HEADING.split(","), [*WEB[:-1], datetime.date(2030, 1, 20)]),
    r"column Source": workbook(HEADING.split(","), [*WEB[:5], "=A9", "*", 22]),
}


@pytest.mark.parametrize(("message", "content"), FAULTS.items(), ids=list(FAULTS))
def test_a_faulty_cell_is_refused_with_its_place(message, content):
    with pytest.raises(InputError, match=message):
        design_of(content)


def rules_design(description):
    first = {"name": "a", "priority": 100, "direction": "Inbound", "access": "Allow", "description": description}
    second = {"name": "b", "priority": 200, "direction": "Outbound", "access": "Deny", "unknown": "not settled"}
    rules = [first | {"source": "asg:front", "ports": [1, 433, "8000-8080"]}, second | {"destination": "fd00::/8"}]
    nsgs = {"web": {"rules": rules}, "bare": {}, "far": {"unknown": "out of sight"}}
    return design_from_data({"region": "westeurope", "resource_group": "net", "asgs": {"front": {}}, "nsgs": nsgs})


@pytest.mark.parametrize("write", [rules_as_csv, rules_as_workbook])
@pytest.mark.parametrize("description", ["=1+1", "'@quoted", 'Zürich, "two"\nlines', '="text"', 'say "a" , then b'])
def test_a_written_sheet_imports_as_the_same_rules(write, description):
    design = rules_design(description)
    assert read(write(design)).design.nsgs == design.nsgs


def test_text_that_looks_like_a_formula_stays_text():
    design = rules_design("=1+1")
    assert b",'=1+1," in rules_as_csv(design)
    sheet = openpyxl.load_workbook(io.BytesIO(rules_as_workbook(design))).active
    assert [cell.data_type for row in sheet.iter_rows() for cell in row if cell.value == "=1+1"] == ["s"]


def test_the_command_writes_included_rules_with_their_groups_expanded(tmp_path, capsys):
    ssh = {"name": "ssh", "priority": 100, "direction": "Inbound", "access": "Allow", "source": "group:admins"}
    data = {"groups": {"admins": ["10.9.0.0/28"]}, "rule_sets": {"base": {"rules": [ssh]}}}
    design, sheet, back = (str(tmp_path / name) for name in ("design.yaml", "rules.xlsx", "back.yaml"))
    (tmp_path / "design.yaml").write_text(dump_yaml(design_from_data(data | {"nsgs": {"web": {"rule_sets": "base"}}})))
    assert main(["sheet", design, "-o", sheet]) == main(["import", sheet, "-o", back]) == 0
    assert load_design(back).nsgs["web"].rules[0].source == ("10.9.0.0/28",)
    assert main(["sheet", design, "-o", sheet, "--nsg", "wbe"]) == 2
    assert "Did you mean 'web'" in capsys.readouterr().err
