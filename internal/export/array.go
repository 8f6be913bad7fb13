package export

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/bip/bip/pkg/study"
)

// writeNumPy writes an array in version 1.0 of the .npy format. The npyio package writes only whole arrays of up to two dimensions.
func writeNumPy(out io.Writer, shape []int, runs ...[]float64) error {
	const magic, alignment = "\x93NUMPY\x01\x00", 64
	header := "{'descr': '<f8', 'fortran_order': False, 'shape': ("
	for _, side := range shape {
		header += fmt.Sprint(side, ", ")
	}
	header += "), }"
	header += strings.Repeat(" ", -(len(magic)+2+len(header)+1)&(alignment-1)) + "\n"
	buffer := append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(header))), header...)
	for _, run := range runs {
		for _, x := range run {
			if buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(x)); len(buffer) >= 64<<10 {
				if _, err := out.Write(buffer); err != nil {
					return err
				}
				buffer = buffer[:0]
			}
		}
	}
	_, err := out.Write(buffer)
	return err
}

// writeMarket writes a sparse matrix in the Matrix Market format.
func writeMarket(out io.Writer, d study.Datum) error {
	_, err := fmt.Fprintf(out, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", d.Sparse.Rows, d.Columns, len(d.Values))
	var line []byte
	for i := 0; i < len(d.Values) && err == nil; i++ {
		cell, columns := int64(d.Sparse.Cells[i]), int64(d.Columns)
		line = append(strconv.AppendInt(line[:0], cell/columns+1, 10), ' ')
		line = append(strconv.AppendInt(line, cell%columns+1, 10), ' ')
		line = append(strconv.AppendFloat(line, d.Values[i], 'g', -1, 64), '\n')
		_, err = out.Write(line)
	}
	return err
}
