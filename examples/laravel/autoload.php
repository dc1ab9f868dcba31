<?php

declare(strict_types=1);

require 'Illuminate/autoload.php';
foreach (glob(__DIR__ . '/../app/Jobs/*.php') as $job) {
    require $job;
}
