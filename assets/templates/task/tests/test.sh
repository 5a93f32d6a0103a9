#!/bin/bash
exec node /tests/verify.mjs
