package store

// Sampler reads the Samples of many Queues on one Redis.
type Sampler struct{}
