package datafile

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Styles 1 to 4 are a date, a percentage, two decimals with a unit, and a time of one's own.
const testStyles = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0.00 &quot;mm&quot;;[Red]\-0.00"/><numFmt numFmtId="165" formatCode="[h]:mm"/></numFmts>
<cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`

const testStrings = `<sst><si><t>x</t></si><si><r><t>Y</t></r><r><t xml:space="preserve"> (mm)</t></r><rPh><t>wai</t></rPh></si><si><t>Trial 7</t></si><si><t>2,5</t></si></sst>`

// xlsx lays out a workbook as ECMA-376 does. Each sheet is its attributes, then its rows.
func xlsx(sheets ...string) string {
	const link = `<Relationship Id="%s" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target="%s"/>`
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	add := func(name, text string) {
		part, _ := archive.Create("xl/" + name)
		_, _ = part.Write([]byte(text))
	}
	list, links := "", fmt.Sprintf(link+link, "a", "styles", "styles.xml", "b", "sharedStrings", "/xl/sharedStrings.xml")
	for i := 0; i < len(sheets); i += 2 {
		name := fmt.Sprintf("worksheets/sheet%d.xml", i)
		list += fmt.Sprintf(`<sheet %s sheetId="1" r:id="r%d"/>`, sheets[i], i)
		links += fmt.Sprintf(link, fmt.Sprint("r", i), "worksheet", name)
		add(name, `<worksheet><sheetData>`+sheets[i+1]+`</sheetData><mergeCells><mergeCell ref="A1:B1"/></mergeCells></worksheet>`)
	}
	add("workbook.xml", `<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets>`+list+`</sheets></workbook>`)
	add("_rels/workbook.xml.rels", "<Relationships>"+links+"</Relationships>")
	add("styles.xml", testStyles)
	add("sharedStrings.xml", testStrings)
	_ = archive.Close()
	return file.String()
}

// sheetOf has a merged title, a header in row 3, and then the cells of y beside dates.
func sheetOf(cells ...string) string {
	rows := `<row r="1"><c r="A1" t="s"><v>2</v></c></row><row r="3"><c r="A3" t="s"><v>0</v></c><c r="B3" t="s"><v>1</v></c></row>`
	for _, c := range cells {
		rows += `<row><c s="1"><v>45352</v></c>` + c + `</row>`
	}
	return rows
}

const one, two = `<c><v>1</v></c>`, `<c><v>2</v></c>`

func TestCellsOfAWorkbookGiveTheirStoredValues(t *testing.T) {
	got, err := readY(write(t, "d.XLSX", xlsx(`name="a"`, sheetOf(
		`<c s="3"><v>0.30000000000000004</v></c>`, `<c s="2"><v>0.05</v></c>`, `<c><f>B4*2</f><v>1.234</v></c>`, `<c t="b"><v>1</v></c>`,
		`<c t="s"><v>3</v></c>`, `<c t="inlineStr"><is><t> -7 </t></is></c>`, one+`<c r="E10" t="str"><v>a note</v></c>`,
	))), "")
	if want := []float64{0.30000000000000004, 0.05, 1.234, 1, 2.5, -7, 1}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestCellsOfAWorkbookThatAreNotNumbers(t *testing.T) {
	for cell, words := range map[string]string{
		``:                                      "is empty",
		`<c s="3"/>`:                            "is empty",
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`: "#DIV/0!",
		`<c><f>B4*2</f><v></v></c>`:             "not been computed",
		`<c t="str"><f>""</f><v></v></c>`:       "is empty",
		`<c s="1"><v>45352</v></c>`:             `"2024-03-01", a date`,
		`<c s="4"><v>0.5</v></c>`:               `"12:00:00", a date or a time`,
		`<c t="d"><v>2024-03-01T00:00Z</v></c>`: "a date",
	} {
		if _, err := readY(write(t, "d.xlsx", xlsx(`name="a"`, sheetOf(one, cell, two))), ""); err == nil || err.Line != 5 || !strings.Contains(err.Cause, words) {
			t.Errorf("%s: got %v, want %s in row 5", cell, err, words)
		}
	}
}

func TestTheSheetIsChosenOrAskedFor(t *testing.T) {
	notes := `<row><c t="s"><v>2</v></c><c><v>9</v></c></row>`
	path := write(t, "d.xlsx", xlsx(`name="Notes"`, notes, `name="Old" state="hidden"`, sheetOf(one), `name="New"`, sheetOf(two)))
	for sheet, want := range map[string]float64{"": 2, "old": 1, "3": 2} {
		if got, err := readY(path, sheet); err != nil || !slices.Equal(got, []float64{want}) {
			t.Errorf("sheet %q: got %v, %v", sheet, got, err)
		}
	}
	if _, err := readY(path, "Nwe"); err == nil || !strings.Contains(err.Remedy, "New") {
		t.Errorf("a misspelt sheet: %v", err)
	}
	path = write(t, "d.xlsx", xlsx(`name="May"`, sheetOf(one), `name="June"`, sheetOf(two)))
	if _, err := readY(path, ""); err == nil || !strings.Contains(err.Cause, "May, June") {
		t.Errorf("two like sheets: %v", err)
	}
}

func TestDamagedAndOversizedWorkbooksAreRefused(t *testing.T) {
	good := xlsx(`name="a"`, sheetOf(one, two))
	for _, c := range []struct{ file, words string }{
		{good[:len(good)/2], "damaged"},
		{"x,y\n1,2\n", "not an .xlsx workbook"},
		{xlsx(`name="a"`, sheetOf(one, "<c>", two)), "damaged"},
		{xlsx(`name="a"`, sheetOf(`<c t="s"><v>-1</v></c>`)), "damaged"},
		{xlsx(`name="a"`, strings.Repeat(" ", 2*largePart)), "unpacks"},
		{xlsx(`name="a"`, strings.Repeat("<row>"+one+"</row>", 2000)+`<row><c r="XFD2001"><v>1</v></c></row>`), "cells in a sheet"},
	} {
		if _, err := readY(write(t, "d.xlsx", c.file), ""); err == nil || !strings.Contains(err.Cause, c.words) {
			t.Errorf("got %v, want %s", err, c.words)
		}
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(sheetOf(one, `<c r="C5" t="inlineStr"><is><t>#</t></is></c>`))
	f.Fuzz(func(t *testing.T, rows string) {
		if table, err := OpenTable(write(t, "d.xlsx", xlsx(`name="a"`, rows)), TableOptions{}, wantXY); err == nil {
			fuzzTable(t, table)
		}
	})
}
