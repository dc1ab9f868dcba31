<?php

declare(strict_types=1);

namespace App\Jobs;

/** A job whose options are its class's. */
final class Patient extends Script
{
    public ?int $tries = 3;
    public ?int $timeout = 7200;

    /** @return int[] */
    public function backoff(): array
    {
        return [0, 86400];
    }
}
