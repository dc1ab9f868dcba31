<?php

declare(strict_types=1);

namespace App\Jobs;

final class Unique extends Script implements \Illuminate\Contracts\Queue\ShouldBeUnique
{
    public function uniqueId(): string
    {
        return $this->name;
    }
}
