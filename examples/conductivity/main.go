// Conductivity is the simulator of conductivity.yaml. It reads two conductivities from each
// line of its input, and prints five temperatures. With -listen ADDRESS it serves them over
// UM-Bridge instead, and prints its URL.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"os"
)

func main() {
	address := flag.String("listen", "", "serve UM-Bridge at this address, such as 127.0.0.1:4242")
	flag.Parse()
	log.SetFlags(0)
	if *address != "" {
		log.Fatal(serve(*address))
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var plate, insert float64
		if _, err := fmt.Sscan(lines.Text(), &plate, &insert); err != nil {
			log.Fatal(err)
		}
		t, err := temperatures(plate, insert)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(t)
	}
}
