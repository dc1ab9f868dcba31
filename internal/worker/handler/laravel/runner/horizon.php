<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Contracts\Foundation\Application;
use Laravel\Horizon\Contracts\JobRepository;
use Laravel\Horizon\RedisQueue;

/** Does for an app with Horizon what Horizon's queue class and master process would. */
final class Horizon
{
    private const TRIM_SECONDS = 60;

    private static int $nextTrim = 0;

    /** Fires one of Horizon's events, by which it keeps its record of the job. */
    public static function tell(Job $job, string $name): void
    {
        $queue = $job->getRedisQueue();
        if ($queue instanceof RedisQueue) {
            $class = "Laravel\\Horizon\\Events\\$name";
            $event = $name === 'JobDeleted' ? new $class($job, $job->getReservedJob()) : new $class($job->getReservedJob());
            $job->getContainer()['events']->dispatch($event->connection($job->getConnectionName())->queue($job->getQueue()));
        }
    }

    /** Horizon's indexes have no expiry. */
    public static function trimIfDue(Application $app): void
    {
        if (time() < self::$nextTrim) {
            return;
        }
        self::$nextTrim = time() + self::TRIM_SECONDS;
        if ($app->bound(JobRepository::class)) {
            $jobs = $app->make(JobRepository::class);
            $jobs->trimRecentJobs();
            $jobs->trimFailedJobs();
            $jobs->trimMonitoredJobs();
        }
    }
}
