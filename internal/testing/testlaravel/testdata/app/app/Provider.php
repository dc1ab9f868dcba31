<?php

declare(strict_types=1);

namespace App;

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Mail\Events\MessageSent;
use Illuminate\Support\Facades\{Artisan, Event, RateLimiter};
use Illuminate\Support\ServiceProvider;

final class Provider extends ServiceProvider
{
    public function boot(): void
    {
        Artisan::command('eval {code}', function (string $code): void {
            eval(Jobs\Script::PRELUDE . $code);
        });
        RateLimiter::for('hourly', static fn (): Limit => Limit::perHour(1));
        Event::listen('order.placed', Jobs\Listener::class);
        Event::listen(static fn (MessageSent $sent) => note('mail ' . $sent->message->getSubject()));
        if (env('NOTE_EVENTS')) {
            Event::listen('Illuminate\Queue\Events\Job*', \Closure::fromCallable([$this, 'noteEvent']));
        }
    }

    /** @param object[] $events */
    public function noteEvent(string $type, array $events): void
    {
        $job = $events[0]->job ?? null;
        if ($job instanceof \Illuminate\Contracts\Queue\Job && class_basename($type) !== 'JobQueued') {
            $name = preg_match('/"name";s:\d+:"(.*?)"/', $job->payload()['data']['command'] ?? '', $found) ? $found[1] : class_basename($job->resolveName());
            note("$name " . class_basename($type) . " {$job->attempts()}", 'events');
        }
    }
}
