/** By the title of the task. Unless it is `careful`, the script forgets the margin when it chooses a size. */
export const CALCULATIONS = {
  'Size a road culvert': ({ catchment, rainfall_mm_h, slope, manning_n, diameters_mm }, careful) => {
    const area = catchment.reduce((sum, part) => sum + part.hectares * part.runoff_coefficient, 0)
    const peak_flow_m3_s = (area * rainfall_mm_h) / 360
    const pipes = diameters_mm.map((diameter_mm) => {
      const velocity_m_s = ((diameter_mm / 4000) ** (2 / 3) * Math.sqrt(slope)) / manning_n
      return { diameter_mm, velocity_m_s, capacity_m3_s: velocity_m_s * Math.PI * (diameter_mm / 2000) ** 2 }
    })
    return { peak_flow_m3_s, ...pipes.find((pipe) => pipe.capacity_m3_s >= peak_flow_m3_s * (careful ? 1.2 : 1)) }
  },

  'Size a drive shaft': (input, careful) => {
    const { bearing_span_m: span, pulley_from_bearing_m: offset } = input
    const torque_nm = (input.power_kw * 30_000) / (Math.PI * input.speed_rpm)
    const moment_nm = (input.pulley_load_kn * 1000 * offset * (span - offset)) / span
    const stress = (mm) => (32_000 * Math.sqrt(moment_nm ** 2 + 0.75 * torque_nm ** 2)) / (Math.PI * mm ** 3)
    const diameter_mm = input.stock_mm.find((mm) => stress(mm) * (careful ? input.safety_factor : 1) <= input.yield_mpa)
    return { torque_nm, moment_nm, diameter_mm, stress_mpa: stress(diameter_mm) }
  },

  "Find a pump's duty point": (
    { pipe, shutoff_head_m, curve_s2_m5, static_lift_m, efficiency, motors_kw },
    careful,
  ) => {
    const bore = pipe.diameter_mm / 1000
    const losses =
      (8 * ((pipe.darcy_factor * pipe.length_m) / bore + pipe.fittings_k)) / (9.81 * Math.PI ** 2 * bore ** 4)
    const flow = Math.sqrt((shutoff_head_m - static_lift_m) / (curve_s2_m5 + losses))
    const head_m = shutoff_head_m - curve_s2_m5 * flow ** 2
    const shaft_kw = (9.81 * flow * head_m) / efficiency
    const motor_kw = motors_kw.find((kw) => kw >= shaft_kw * (careful ? 1.15 : 1))
    return { flow_l_s: flow * 1000, head_m, shaft_kw, motor_kw }
  },
}
