package paint

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/bip/bip/internal/figure"
)

// The sizes of letters.
const tickSize, labelSize, titleSize = 8, 9, 9.5

// setAxis gives an axis of about that length its limits, and ticks whose labels stay apart.
func setAxis(a *plot.Axis, spec figure.Axis, values [][]float64, length vg.Length, across bool) {
	a.Padding, a.Width, a.Tick.Width, a.Tick.Length = 0, 0.6, 0.6, 3.5
	a.Label.TextStyle.Font, a.Label.Padding, a.Tick.Label.Font = sans(labelSize), 3, sans(tickSize)
	if across { // clear of the ticks
		a.Tick.Label.YAlign, a.Label.Padding = 1.2*draw.YTop, 4
	}
	a.Label.Text = shorten(spec.Label, a.Label.TextStyle, length+20)
	if a.Min, a.Max = limits(spec, values); spec.Log {
		a.Scale = plot.LogScale{}
	}
	var ticks []plot.Tick
	for most := min(max(int(length/20), 5), 10); most > 0; most-- {
		switch {
		case spec.Names != nil:
			ticks = namedTicks(spec.Names, 3*most)
		case spec.Log && a.Max > 6*a.Min:
			ticks = logTicks(a.Min, a.Max, most)
		default:
			ticks = linearTicks(a.Min, a.Max, most, spec.Whole)
		}
		if spec.Names != nil && !across && length/vg.Length(len(spec.Names)) > 4 && spec.Label == "" {
			ticks = namedTicks(spec.Names, len(spec.Names))
			break
		}
		if !crowded(a, ticks, length, across) {
			break
		}
	}
	a.Tick.Marker = plot.ConstantTicks(ticks)
}

func limits(spec figure.Axis, values [][]float64) (low, high float64) {
	const pad = 0.05
	switch {
	case spec.Names != nil:
		return -0.5, float64(len(spec.Names)) - 0.5
	case spec.Max-spec.Min > 1e-290 && figure.Finite(spec.Min) && figure.Finite(spec.Max):
		return spec.Min, spec.Max
	case spec.Log:
		logs := slices.Concat(values...)
		for i, x := range logs {
			logs[i] = math.Log10(x)
		}
		low, high = limits(figure.Axis{}, [][]float64{logs})
		return math.Pow(10, max(low, -307)), math.Pow(10, min(max(high, low+1e-12, -306), 308))
	}
	if low, high = figure.Extent(values...); low > high {
		return 0, 1
	}
	// What differs by rounding alone is drawn as equal.
	if size := max(math.Abs(low), math.Abs(high)); high-low <= max(1e-13*size, 1e-300) {
		if size < 1e-290 {
			size = 10
		}
		return low - size/10, high + size/10
	}
	room := pad * (high - low)
	for _, list := range values {
		if slices.Contains(list, math.Inf(-1)) || slices.Contains(list, math.Inf(1)) {
			room = 0.2 * (high - low)
		}
	}
	return low - room, high + room
}

func crowded(a *plot.Axis, ticks []plot.Tick, length vg.Length, across bool) bool {
	end := vg.Length(math.Inf(-1))
	for _, tick := range ticks {
		if tick.IsMinor() {
			continue
		}
		at, half := length*vg.Length(a.Norm(tick.Value)), vg.Length(0.75*tickSize)
		if across {
			half = a.Tick.Label.Width(tick.Label)/2 + 3
		}
		if at-half < end {
			return true
		}
		end = at + half
	}
	return false
}

func namedTicks(names []string, most int) (ticks []plot.Tick) {
	for i := 0; i < len(names); i += (len(names) + most - 1) / most {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: shorten(names[i], lettering(tickSize), 130)})
	}
	return ticks
}

// linearTicks returns about so many multiples of 1, 2 or 5 times a power of ten, with the digits that tell them apart.
func linearTicks(low, high float64, most int, whole bool) (ticks []plot.Tick) {
	least := (high - low) / float64(most)
	if whole {
		least = max(least, 1)
	}
	power := int(math.Floor(math.Log10(least)))
	factor := 1.0
	for _, factor = range []float64{1, 2, 5, 10} {
		if factor*math.Pow10(power) >= least*0.8 {
			break
		}
	}
	if factor == 10 {
		factor, power = 1, power+1
	}
	step, size := factor*math.Pow10(power), max(math.Abs(low), math.Abs(high))
	first := math.Ceil(low/step - 1e-9)
	for k := range int(math.Floor(high/step+1e-9)-first) + 1 {
		value := (first + float64(k)) * step
		label := strconv.FormatFloat(value+0, 'f', max(-power, 0), 64)
		if value == 0 {
			label = "0"
		} else if size < 1e-3 || size >= 1e6 {
			label = exponential(value, max(int(math.Floor(math.Log10(math.Abs(value))))-power, 0))
		}
		ticks = append(ticks, plot.Tick{Value: min(max(value, low), high), Label: strings.ReplaceAll(label, "-", "−")})
	}
	return ticks
}

// exponential returns such as 2.5e-7, with at most so many decimals.
func exponential(x float64, decimals int) string {
	digits, power, _ := strings.Cut(strconv.FormatFloat(x, 'e', decimals, 64), "e")
	if decimals > 0 {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	exponent, _ := strconv.Atoi(power)
	if exponent == 0 {
		return digits
	}
	return digits + "e" + strconv.Itoa(exponent)
}

// logTicks labels up to so many powers of ten, and their doubles and halves if there is room.
func logTicks(low, high float64, most int) (ticks []plot.Tick) {
	decades := math.Log10(high) - math.Log10(low)
	stride := int(math.Ceil(decades / float64(most)))
	for power := int(math.Floor(math.Log10(low))); float64(power) <= math.Log10(high)+1e-9; power++ {
		for factor := 1; factor < 10 && (factor == 1 || decades < 7); factor++ {
			tick := plot.Tick{Value: float64(factor) * math.Pow10(power)}
			if factor == 1 && power%stride == 0 || (factor == 2 || factor == 5) && decades < min(2.5, float64(most)/2.5) {
				if tick.Label = exponential(tick.Value, 0); low >= 1e-4 && high < 1e6 {
					tick.Label = strconv.FormatFloat(tick.Value, 'f', max(-power, 0), 64)
				}
				tick.Label = strings.ReplaceAll(tick.Label, "-", "−")
			}
			if tick.Value >= low && tick.Value <= high && (tick.Label != "" || decades < 30) {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
