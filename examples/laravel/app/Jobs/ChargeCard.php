<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Bus\Dispatchable;
use Illuminate\Support\Facades\Redis;
use RuntimeException;
use Throwable;

/** Charges the card of an odd order. Those of even orders are declined. */
final class ChargeCard implements ShouldQueue
{
    use Dispatchable;
    use Queueable;

    public int $tries = 3;
    public int $backoff = 1;

    public function __construct(public int $order)
    {
    }

    public function handle(): void
    {
        Redis::hincrby('charges', (string) $this->order, 1);
        if ($this->order % 2 === 0) {
            throw new RuntimeException('the card was declined');
        }
    }

    public function failed(Throwable $error): void
    {
        Redis::hset('cancelled', (string) $this->order, $error->getMessage());
    }
}
