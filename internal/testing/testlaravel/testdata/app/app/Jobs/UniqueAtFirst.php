<?php

declare(strict_types=1);

namespace App\Jobs;

final class UniqueAtFirst extends Script implements \Illuminate\Contracts\Queue\ShouldBeUniqueUntilProcessing
{
    public function uniqueId(): string
    {
        return $this->name;
    }
}
