package coordinator

import "github.com/bip/bip/pkg/job"

// A queue gives an offer to the worker that has waited longest, so each stage of a study would
// go to another, and its data after it. A claim is therefore declined, and the offer made again,
// while workers that have the data are free to take all that is on offer.

// declineCost is how many bytes could be sent for the price of one more offer, and to spare.
const declineCost = 1 << 20

// heaviest returns the largest of a study's data that a bundle needs, or nil if none is worth a thought.
func (b *bundle) heaviest() (heaviest *job.Blob) {
	size := declineCost
	for _, blob := range b.tasks[0].Bulk {
		if len(blob.Data) > size {
			heaviest, size = blob, len(blob.Data)
		}
	}
	return heaviest
}

// betterElsewhere reports whether w's claim is to be declined. An offer goes round the workers only once.
func (c *Coordinator) betterElsewhere(b *bundle, w *worker) bool {
	blob, q := b.heaviest(), b.run.queue
	if blob == nil || w.heaviest == blob.Hash || b.run.declined >= len(c.workers) || len(c.workers) > len(blob.Data)/declineCost {
		return false
	}
	free := 0
	for _, other := range c.workers {
		if other.heaviest == blob.Hash && other.serves(q) {
			free += max(other.Slots-len(other.holding), 0)
		}
	}
	return free >= len(q.offers)
}
