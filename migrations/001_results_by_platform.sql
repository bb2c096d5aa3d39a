-- For calibration, which reads each platform's newest series. No column of it changes as results arrive.
CREATE INDEX series_by_platform ON series (platform);
