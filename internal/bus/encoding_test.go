package bus

import (
	"slices"
	"testing"
)

func TestAPartOfPiecesIsThatOfTheirBytes(t *testing.T) {
	memory := []byte("abc-defg-h")
	pieces := Pieces{memory[:3], nil, memory[4:8], memory[9:]}
	whole := slices.Concat(pieces...)
	for offset := range len(whole) + 1 {
		for most := range len(whole) + 2 {
			if got, want := pieces.part(offset, most), whole[offset:min(offset+most, len(whole))]; !slices.Equal(got, want) {
				t.Errorf("%d bytes from %d are %q, want %q", most, offset, got, want)
			}
		}
	}
	if string(memory) != "abc-defg-h" {
		t.Errorf("the pieces' memory has become %q", memory)
	}
}
