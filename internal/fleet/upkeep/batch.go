package upkeep

// batchSize finds how many members to read at once, since their size is unknown until they are read.
type batchSize int

const (
	minBatch      = 8
	maxBatch      = 500
	maxBatchBytes = 512 << 10
)

func (b batchSize) limit() int {
	if b == 0 {
		return minBatch
	}
	return int(b)
}

// adapt follows a read: the size grows while batches are full and light.
func (b *batchSize) adapt(members []string) {
	if len(members) < b.limit() {
		*b = 0
		return
	}
	bytes := 1
	for _, member := range members {
		bytes += len(member)
	}
	*b = batchSize(max(1, min(4*len(members), maxBatch, len(members)*maxBatchBytes/bytes)))
}
