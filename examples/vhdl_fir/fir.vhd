-- A convolution along each row of one int8 channel, with up to four taps, on AXI-Stream. TLAST ends a row.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

library dsp;
use dsp.fir_pkg.all;

entity fir is
  generic (SUM_BITS : positive := 18);
  port (
    clk           : in  std_logic;
    rst           : in  std_logic;
    settings      : in  settings_t;
    s_axis_tdata  : in  sample_t;
    s_axis_tlast  : in  std_logic;
    s_axis_tvalid : in  std_logic;
    s_axis_tready : out std_logic;
    m_axis_tdata  : out signed(31 downto 0);
    m_axis_tlast  : out std_logic;
    m_axis_tvalid : out std_logic;
    m_axis_tready : in  std_logic
  );
end;

architecture rtl of fir is
  signal window : samples_t;  -- the newest sample is window(0)
  signal filled : natural range 0 to MOST_TAPS;
begin
  s_axis_tready <= m_axis_tready or not m_axis_tvalid;

  process (clk)
    variable next_window : samples_t;
    variable sum         : signed(SUM_BITS - 1 downto 0);
  begin
    if rising_edge(clk) then
      if m_axis_tready = '1' then
        m_axis_tvalid <= '0';
      end if;

      if s_axis_tvalid = '1' and s_axis_tready = '1' then
        assert filled < settings.taps report "the taps changed within a row" severity error;
        next_window := window(MOST_TAPS - 2 downto 0) & s_axis_tdata;
        window <= next_window;
        if filled + 1 < settings.taps then
          filled <= filled + 1;
        else
          sum := (others => '0');
          for tap in 0 to settings.taps - 1 loop
            sum := sum + settings.weights(tap) * next_window(settings.taps - 1 - tap);
          end loop;
          m_axis_tdata  <= (others => '0') when settings.relu and sum < 0 else resize(sum, 32);
          m_axis_tlast  <= s_axis_tlast;
          m_axis_tvalid <= '1';
        end if;
        if s_axis_tlast = '1' then
          filled <= 0;
        end if;
      end if;

      if rst = '1' then
        m_axis_tvalid <= '0';
        filled        <= 0;
      end if;
    end if;
  end process;
end;
