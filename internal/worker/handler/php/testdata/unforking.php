<?php

// An app in which forking fails while a file exists. No limit on processes would bind a test that runs as root.

declare(strict_types=1);

namespace Drover;

require_once __DIR__ . '/plain.php';

function pcntl_fork(): int
{
    clearstatcache();
    return is_file(getenv('NOTES') . '.full') ? -1 : \pcntl_fork();
}
