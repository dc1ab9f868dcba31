package v1alpha1

// QueueLabel is on a Queue's Deployment and pods. Its value is the Queue's name.
const QueueLabel = "drover.dev/queue"

// LanesName is that of a finalizer and an annotation, which a Queue has while it uses fairness or
// limit rules. The annotation says where its jobs are, so that the operator can return them to their lists.
const LanesName = "drover.dev/lanes"

// The condition types. Every kind has Ready; the rest belong to a Queue.
const (
	// ConditionReady is true when the object is in place as declared. It is what deploy tools wait for,
	// so a Queue is ready though it has no pods, is paused, or its jobs fail.
	ConditionReady = "Ready"
	// ConditionServing is true when jobs run as they come. Its reason is the Queue's state.
	ConditionServing = "Serving"
	// ConditionWarning is there only while something needs attention, though it may stop no job of this Queue.
	ConditionWarning = "Warning"
	// ConditionRedisReachable is true when the operator can use the Queue's Redis.
	ConditionRedisReachable = "RedisReachable"
	// ConditionPolicyResolved is true when all of the Queue's retry policy is in force.
	ConditionPolicyResolved = "PolicyResolved"
	// ConditionWorkersHealthy is false when pods cannot be created, scheduled or kept running, or their workers cannot serve.
	ConditionWorkersHealthy = "WorkersHealthy"
	// ConditionEvictionSafe is false when Redis may evict jobs to free memory.
	ConditionEvictionSafe = "EvictionSafe"
	// ConditionPaused is true when spec.paused has stopped fetching. Until a change has reached Redis, its reason is ReasonNotInForce.
	ConditionPaused = "Paused"
	// ConditionCircuitOpen is true when the circuit breaker has stopped fetching.
	ConditionCircuitOpen = "CircuitOpen"
	// ConditionResizeRefused is there only for some minutes after a pod could not be resized for its processes.
	ConditionResizeRefused = "ResizeRefused"
	// ConditionStalled is there only while a rollout is halted. It has Flux fail at once, and not at its timeout.
	ConditionStalled = "Stalled"
)

// ReasonNotInForce is the reason of the Paused condition while workers have yet to be told of spec.paused.
const ReasonNotInForce = "NotInForce"
