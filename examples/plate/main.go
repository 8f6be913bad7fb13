// Plate is the simulator of plate.yaml. From each line of its input it reads a plate's thickness,
// and a ball's obliquity and speed. It prints the area of the hole, which is 0 if there is none.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math"
	"os"
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var thickness, obliquity, speed float64
		if _, err := fmt.Sscan(lines.Text(), &thickness, &obliquity, &speed); err != nil {
			log.Fatal(err)
		}
		c := math.Cos(obliquity * math.Pi / 180)
		limit := 0.5794 * math.Pow(thickness/math.Pow(c, 0.4482), 1.4004)
		fmt.Println(10.3963 * math.Pow(thickness/1.778, 0.4757) * math.Pow(c, 1.0275) * math.Pow(max(0, math.Tanh(speed/limit-1)), 0.4682))
	}
}
