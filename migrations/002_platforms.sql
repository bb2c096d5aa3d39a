-- The platform that a chip was derived from, whose calibration it uses until it has results of its own.
ALTER TABLE platforms ADD COLUMN base TEXT NOT NULL DEFAULT '';
