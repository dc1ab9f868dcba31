<?php

declare(strict_types=1);

namespace Drover;

/** Cuts what a job returned or threw to what a reply can hold. */
final class Reply
{
    public const MAX_MESSAGE_BYTES = 40000;
    private const MAX_FRAMES = 200;
    private const MAX_FRAME_BYTES = 1000;
    private const MAX_RESULT_BYTES = 1 << 20;

    /** @param mixed $result A result that is too large, or that JSON cannot hold, is no reason to fail the job. */
    public static function encode($result): string
    {
        try {
            // Encoding would only copy such a string, and might pass the memory limit.
            if (is_string($result) && strlen($result) > self::MAX_RESULT_BYTES) {
                return 'null';
            }
            $json = json_encode($result, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR);
            return strlen($json) > self::MAX_RESULT_BYTES ? 'null' : $json;
        } catch (\Throwable $unencodable) {
            return 'null';
        }
    }

    /** @return array<string, mixed> */
    public static function describe(\Throwable $error): array
    {
        $frames = explode("\n", "{$error->getFile()}({$error->getLine()})\n{$error->getTraceAsString()}");
        $appFrames = array_filter($frames, static fn (string $frame): bool => strpos($frame, 'Command line code') === false);
        return [
            // An anonymous class has a NUL and a path in its name.
            'class' => explode("\0", get_class($error))[0],
            'ancestors' => array_values(class_parents($error) + class_implements($error)),
            'message' => substr((string) $error->getMessage(), 0, self::MAX_MESSAGE_BYTES),
            'backtrace' => array_map(
                static fn (string $frame): string => substr($frame, 0, self::MAX_FRAME_BYTES),
                array_slice($appFrames, 0, self::MAX_FRAMES)
            ),
        ];
    }
}
