<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Container\Container;

/** Tells whether the app has the class of a job. */
final class Classes
{
    /** Laravel's own jobs, whose displayName is the app's class that they carry. */
    private const WRAPPERS = [
        'Illuminate\Broadcasting\BroadcastEvent' => true,
        'Illuminate\Events\CallQueuedListener' => true,
        'Illuminate\Mail\SendQueuedMailable' => true,
        'Illuminate\Notifications\SendQueuedNotifications' => true,
    ];

    /** Returns the class that the job needs and the app lacks, if there is one. */
    public static function lackedBy(Job $job): ?string
    {
        $payload = $job->payload();
        $class = $payload['data']['commandName'] ?? $payload['job'] ?? null;
        if (is_string($class) && isset(self::WRAPPERS[$class])) {
            $class = $payload['displayName'] ?? null;
        }
        return is_string($class) && self::fault($job->getContainer(), $class) === 'does not exist' ? $class : null;
    }

    /** Says why no job of "Class" or "Class@method" could run, if that is so. */
    public static function fault(Container $app, string $name): ?string
    {
        [$class, $method] = explode('@', "$name@");
        if (!class_exists($class)) {
            return $app->bound($class) ? null : 'does not exist';
        }
        return $method === '' || method_exists($class, $method) ? null : "has no $method method";
    }
}
