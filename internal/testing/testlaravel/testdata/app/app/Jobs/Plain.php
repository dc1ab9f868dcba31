<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Contracts\Queue\Job;

/** String jobs, whose data starts with a name. */
final class Plain
{
    /** @param string[] $data */
    public function forgetToDelete(Job $job, array $data): void
    {
        note("$data[0] run {$job->attempts()}");
    }

    /** @param string[] $data */
    public function failed(array $data): void
    {
        note("$data[0] failed");
    }
}
