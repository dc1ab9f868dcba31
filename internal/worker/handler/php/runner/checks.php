<?php

declare(strict_types=1);

namespace Drover;

/** Finds the ways in which an app that has loaded disagrees with its Queue. */
final class Checks
{
    /**
     * @param bool $standIn The Redis given is not the Queue's, so the app's cannot be compared with it.
     * @return array<array{cause: string, remedy: string, fatal: bool}>
     */
    public static function of(Library $library, bool $standIn): array
    {
        return array_values(array_filter([self::prefix($library), $standIn ? null : self::server($library)]));
    }

    /**
     * @param string[] $classes
     * @return array<string, string> Why no job could run, for each class of which that is so.
     */
    public static function notJobs(array $classes): array
    {
        $faults = [];
        foreach ($classes as $class) {
            if (!class_exists($class)) {
                $faults[$class] = 'does not exist';
            } elseif (!method_exists($class, 'perform')) {
                $faults[$class] = 'has no perform method';
            }
        }
        return $faults;
    }

    /** @return array{cause: string, remedy: string, fatal: bool}|null */
    private static function prefix(Library $library): ?array
    {
        [$own, $queues] = [$library->prefix(), getenv('PREFIX') . ':'];
        return $own === null || $own === $queues ? null : [
            'cause' => "the app keeps its jobs under the prefix \"$own\", and the Queue under \"$queues\"",
            'remedy' => 'set redis.prefix to "' . rtrim($own, ':') . '"',
            'fatal' => true,
        ];
    }

    /**
     * One server has many addresses, so this writes a key through the Queue's and reads it through the app's.
     *
     * @return array{cause: string, remedy: string, fatal: bool}|null
     */
    private static function server(Library $library): ?array
    {
        if (!$library->namesOwnServer()) {
            return null;
        }
        $key = 'drover:probe:' . bin2hex(random_bytes(16));
        try {
            $queues = @$library->queuesRedis();
            @$queues->set($key, '1');
        } catch (\Throwable $beyondTheLibrary) {
            // The app needs a client of its own for this Redis, as for TLS.
            return null;
        }
        $remedy = "remove the app's call to Resque::setBackend, or give it the Queue's Redis and database";
        try {
            $cause = "the app's Resque uses another Redis or database than the Queue's, so the jobs that it enqueues would not run";
            return @$library->redis()->get($key) ? null : ['cause' => $cause, 'remedy' => $remedy, 'fatal' => true];
        } catch (\Throwable $unreachable) {
            return ['cause' => 'the Redis that the app names for Resque cannot be reached', 'remedy' => $remedy, 'fatal' => false];
        } finally {
            $queues->del($key);
            $library->disconnect();
        }
    }
}
