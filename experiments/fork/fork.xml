<mujoco model="fork">
  <option timestep="0.02" integrator="implicitfast" gravity="0 0 0"/>
  <worldbody>
    <light pos="0 0 5" directional="true"/>
    <camera name="above" pos="0.1 0 3.5"/>
    <geom type="plane" pos="0 0 -0.1" size="4 4 0.1" rgba="0.9 0.9 0.9 1" contype="0" conaffinity="0"/>
    <geom name="obstacle" type="cylinder" size="0.3 0.1" rgba="0.3 0.3 0.3 1"/>
    <site name="goal" type="cylinder" pos="1 0 -0.09" size="0.3 0.01" rgba="0 0.62 0.45 1"/>
    <body>
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="sphere" size="0.05" mass="0.02" rgba="0 0.45 0.7 1"/>
    </body>
  </worldbody>
  <!-- The mass is light and the servos stiff, so the position alone is the state. -->
  <actuator>
    <velocity joint="x" kv="100" ctrlrange="-1 1"/>
    <velocity joint="y" kv="100" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
