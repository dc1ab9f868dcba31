<?php

declare(strict_types=1);

final class Nothing
{
    public function perform(): void
    {
    }
}

/** The bare loop that the php handler is compared with. */
function forkLoop(int $forks): void
{
    for (; $forks > 0; $forks--) {
        if (pcntl_fork() === 0) {
            exit(0);
        }
        pcntl_wait($status);
    }
}
