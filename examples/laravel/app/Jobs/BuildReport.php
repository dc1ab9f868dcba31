<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Support\Facades\Redis;

/** A long job, of which only one runs at a time. A run picks up where a killed one has stopped. */
final class BuildReport implements ShouldQueue
{
    use Dispatchable;
    use InteractsWithQueue;
    use Queueable;

    public function __construct(public int $pages)
    {
    }

    /** @return object[] */
    public function middleware(): array
    {
        return [new WithoutOverlapping('report')];
    }

    public function handle(): void
    {
        Redis::hincrby('report', 'starts', 1);
        while (Redis::hincrby('report', 'pages', 1) < $this->pages) {
            sleep(1);
        }
        Redis::hset('report', 'state', 'done');
    }
}
