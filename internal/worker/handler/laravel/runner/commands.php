<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Bus\Batchable;
use Illuminate\Contracts\Queue\ShouldBeUniqueUntilProcessing;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Support\Arr;
use Throwable;

/** Does for the object in a job's payload what Laravel does only as it dispatches, runs or fails one. */
final class Commands
{
    private const OPTIONS = ['maxTries', 'maxExceptions', 'failOnTimeout', 'backoff', 'timeout', 'retryUntil', 'deleteWhenMissingModels'];

    /** Returns the object as it would be run, unless the job has none that the app can load. */
    public static function of(Job $job): ?object
    {
        $command = self::unserialize($job);
        return $command === null ? null : (fn (): object => $this->setJobInstanceIfNecessary($job, $command))->call(self::handler($job));
    }

    /** @return array<string, mixed>|null The options that dispatch() would have written. */
    public static function options(Job $job): ?array
    {
        if (($command = self::unserialize($job)) === null) {
            return null;
        }
        $payload = (fn (): array => $this->createObjectPayload($command, $this->getQueue($job->getQueue())))->call($job->getRedisQueue());
        return Arr::only($payload, self::OPTIONS);
    }

    /** Frees a lock that lasts until processing, if the job has never started, and one that lasts until its end, if so asked. */
    public static function freeUniqueLock(Job $job, bool $untilItsEnd): void
    {
        if (($command = self::of($job)) === null) {
            return;
        }
        $untilProcessing = $command instanceof ShouldBeUniqueUntilProcessing
            || method_exists($command, 'shouldBeUniqueUntilProcessing') && $command->shouldBeUniqueUntilProcessing();
        if ($untilProcessing ? !empty($job->request['unstarted']) : $untilItsEnd) {
            (fn () => $this->ensureUniqueJobLockIsReleased($command))->call(self::handler($job));
        }
    }

    /** Counts the job as failed in its batch, unless it has been. */
    public static function failInBatch(Job $job, Throwable $error): void
    {
        $command = self::of($job);
        $batch = $command !== null && isset(class_uses_recursive($command)[Batchable::class]) ? $command->batch() : null;
        if ($batch !== null && !in_array($job->uuid(), $batch->failedJobIds, true)) {
            $batch->recordFailedJob($job->uuid(), $error);
        }
    }

    private static function unserialize(Job $job): ?object
    {
        $data = $job->payload()['data'] ?? null;
        if (!isset($data['command'], $data['commandName']) || Classes::lackedBy($job) !== null) {
            return null;
        }
        return (fn (): object => $this->getCommand($data))->call(self::handler($job));
    }

    private static function handler(Job $job): CallQueuedHandler
    {
        return $job->getContainer()->make(CallQueuedHandler::class);
    }
}
