<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Cache\Repository;
use Illuminate\Contracts\Cache\Lock;
use Illuminate\Queue\Middleware\WithoutOverlapping;

/** Makes a job the owner of its WithoutOverlapping locks, so that those which a killed run held can be told from others', and freed. */
final class OverlapLocks
{
    private static ?Job $running = null;
    /** @var array<string, true> */
    private static array $taken = [];

    public static function install(): void
    {
        // A Repository has no such method, and looks for a macro before it asks its store.
        Repository::macro('lock', function ($name, $seconds = 0, $owner = null): Lock {
            if ($owner === null && Caller::isA(WithoutOverlapping::class, 4)) {
                $owner = OverlapLocks::ownerFor($this, $name);
            }
            return $this->getStore()->lock($name, $seconds, $owner);
        });
    }

    public static function begin(Job $job): void
    {
        self::$running = $job;
        self::$taken = [];
    }

    /** Also frees the lock if an earlier run of the job still has it. */
    public static function ownerFor(Repository $cache, string $name): ?string
    {
        // A second call is by a job that this one runs on the sync connection.
        if (self::$running === null || isset(self::$taken[$name])) {
            return null;
        }
        self::$taken[$name] = true;
        return self::freeOne($cache, $name, self::$running);
    }

    /** Frees the locks of a job that was stopped in mid-run. */
    public static function free(Job $job): void
    {
        if (($command = Commands::of($job)) === null) {
            return;
        }
        foreach (array_merge(method_exists($command, 'middleware') ? $command->middleware() : [], $command->middleware ?? []) as $middleware) {
            if ($middleware instanceof WithoutOverlapping) {
                self::freeOne($job->getContainer()['cache.store'], $middleware->getLockKey($command), $job);
            }
        }
    }

    private static function freeOne(Repository $cache, string $name, Job $job): string
    {
        $owner = 'drover:' . ($job->uuid() ?? $job->getJobId());
        $cache->getStore()->restoreLock($name, $owner)->release();
        return $owner;
    }
}
