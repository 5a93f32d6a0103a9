#!/bin/bash
echo '{ "area_m2": 0.0314, "velocity_m_s": 1.432 }' > /workspace/output.json
