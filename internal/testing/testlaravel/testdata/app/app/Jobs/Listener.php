<?php

declare(strict_types=1);

namespace App\Jobs;

final class Listener implements \Illuminate\Contracts\Queue\ShouldQueue
{
    public function handle(string $order): void
    {
        note("listener $order");
    }
}
