package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strconv"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"
)

// The limits of a workbook, beside maxCells.
const (
	maxUnpacked = 32 << 20
	maxElements = 600_000
	maxMerges   = 5000
	// unnumberedRow is how many cells a row that is out of order counts for. excelize takes the square of their number in time.
	unnumberedRow = 60
)

// tooLarge names the limit that a workbook passes.
type tooLarge string

func (e tooLarge) Error() string { return string(e) }

const (
	tooManyBytes  tooLarge = "it unpacks to more than 32 MiB"
	tooManyCells  tooLarge = "it uses or formats too many cells"
	tooManyMerges tooLarge = "it has more than 5,000 merged ranges"
)

// survey measures a workbook before excelize opens it, since that makes room for every cell up to the last one named.
type survey struct {
	elements, cells, merges int
	widest, longestText     int
	// uncalculated is set when a formula has no place for its result, as when a script wrote the file.
	uncalculated bool
}

func surveyOf(data []byte) (*survey, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	s, room := new(survey), uint64(maxUnpacked)
	// Any part may be a worksheet, whatever its name.
	for _, file := range archive.File {
		if file.UncompressedSize64 > room {
			return nil, tooManyBytes
		}
		room -= file.UncompressedSize64
		r, err := file.Open()
		if err != nil {
			return nil, err
		}
		// The reader fails on a part that is longer than it claims.
		part, err := io.ReadAll(r)
		if err = errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
		if err := s.add(part); err != nil {
			return nil, err
		}
	}
	// Each cell that shares a text gets a copy of it.
	if s.widest*s.longestText > maxUnpacked {
		return nil, tooManyBytes
	}
	return s, nil
}

func (s *survey) add(part []byte) error {
	if bytes.Count(part, []byte("=")) > maxCells {
		return tooManyCells
	}
	d := xml.NewDecoder(bytes.NewReader(part))
	d.CharsetReader = charset.NewReaderLabel
	var row, column, lastRow, inRow int
	var textStart int64
	var formula, result bool
	widths := map[int]int{}
	for s.cells+lastRow <= maxCells && s.elements <= maxElements {
		token, err := d.Token()
		if err != nil {
			// This is the end, or a picture, or a fault at which excelize stops too.
			s.cells += lastRow
			return nil
		}
		switch e := token.(type) {
		case xml.StartElement:
			switch s.elements++; e.Name.Local {
			case "row":
				number, _ := strconv.Atoi(reference(e))
				if number <= row {
					number, s.cells = row+1, s.cells+unnumberedRow
				}
				row, column, inRow = min(number, maxCells+1), 0, 0
				lastRow = max(lastRow, row)
			case "c":
				x, y, err := excelize.CellNameToCoordinates(reference(e))
				if err != nil {
					x, y = column+1, row
				}
				column, inRow, formula, result = max(column, x), inRow+1, false, false
				s.cells += max(1, x-widths[y])
				widths[y], lastRow, s.widest = max(widths[y], x), max(lastRow, y), max(s.widest, inRow)
				if y != row {
					s.cells += x
				}
			case "f":
				formula = true
			case "v":
				result = true
			case "si":
				textStart = d.InputOffset()
			case "mergeCell":
				if s.merges++; s.merges > maxMerges {
					return tooManyMerges
				}
			}
		case xml.EndElement:
			s.uncalculated = s.uncalculated || e.Name.Local == "c" && formula && !result
			if e.Name.Local == "si" {
				s.longestText = max(s.longestText, int(d.InputOffset()-textStart))
			}
		}
	}
	return tooManyCells
}

// reference is the attribute r. Of several, the last counts.
func reference(e xml.StartElement) (value string) {
	for _, a := range e.Attr {
		if a.Name.Local == "r" {
			value = a.Value
		}
	}
	return value
}
