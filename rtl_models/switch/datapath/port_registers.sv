// A port's link state, its policy and its partition table, with the checks that use that table.
module port_registers #(
    parameter int Vls = 8
) (
    input  logic           clk_i,
    input  logic           rst_ni,
    input  logic           link_up_i,
    input  logic           write_i,
    input  logic [   11:0] offset_i,
    input  logic [   31:0] wdata_i,
    output logic [   31:0] rdata_o,              // 0 for another part's register
    output logic [    2:0] state_o,
    output logic           control_written_o,    // in the last cycle
    output logic [Vls-1:0] operational_o,
    output logic [    2:0] mtu_o,
    output logic [    4:0] hoq_life_o,
    output logic [    2:0] stall_count_o,
    input  logic           check_inbound_i,
    input  logic [   15:0] inbound_pkey_i,
    output logic           inbound_refused_o,
    input  logic           check_outbound_i,
    input  logic [   15:0] outbound_pkey_i,
    output logic           outbound_refused_o
);
  localparam int Pkeys = verbena_regs_pkg::PortPkeyCount;
  localparam int StateLsb = verbena_regs_pkg::PortLinkControlStateLsb;
  localparam int VlsLsb = verbena_regs_pkg::PortLinkControlVlsLsb;
  localparam int MtuLsb = verbena_regs_pkg::PortLinkControlMtuLsb;
  localparam int InboundLsb = verbena_regs_pkg::PortPolicyEnforceInboundLsb;
  localparam int OutboundLsb = verbena_regs_pkg::PortPolicyEnforceOutboundLsb;
  localparam int LifeLsb = verbena_regs_pkg::PortPolicyHoqLifeLsb;
  localparam int StallLsb = verbena_regs_pkg::PortPolicyVlStallCountLsb;

  logic [15:0] pkeys_q[Pkeys];  // valid where pkey_valid_q is set
  logic [Pkeys-1:0] pkey_valid_q;
  logic [$clog2(Pkeys)-1:0] pkey_index;
  logic [2:0] vls_code_q;
  logic enforce_inbound_q, enforce_outbound_q, at_control, at_policy, at_pkey;

  assign at_control = 32'(offset_i) == verbena_regs_pkg::PortLinkControlOffset;
  assign at_policy = 32'(offset_i) == verbena_regs_pkg::PortPolicyOffset;
  assign at_pkey = switch_pkg::is_within(32'(offset_i), verbena_regs_pkg::PortPkeyOffset, 4 * Pkeys);
  assign pkey_index = offset_i[2+:$clog2(Pkeys)];
  // The codes 1 to 5 stand for 1, 2, 4, 8 and 15 VLs.
  assign operational_o = ~({Vls{1'b1}} << (5'd1 << (vls_code_q - 1'b1)));

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_o <= switch_pkg::StateDown;
      vls_code_q <= 3'd1;
      mtu_o <= 3'd1;
      control_written_o <= 1'b0;
      {enforce_inbound_q, enforce_outbound_q, stall_count_o} <= '0;
      hoq_life_o <= '1;
      pkey_valid_q <= '0;
    end else begin
      control_written_o <= write_i && at_control;
      if (write_i && at_control) begin
        state_o <= wdata_i[StateLsb+:3];
        vls_code_q <= wdata_i[VlsLsb+:3];
        mtu_o <= wdata_i[MtuLsb+:3];
      end
      if (!link_up_i) state_o <= switch_pkg::StateDown;
      if (write_i && at_policy) begin
        enforce_inbound_q <= wdata_i[InboundLsb];
        enforce_outbound_q <= wdata_i[OutboundLsb];
        hoq_life_o <= wdata_i[LifeLsb+:5];
        stall_count_o <= wdata_i[StallLsb+:3];
      end
      if (write_i && at_pkey) pkey_valid_q[pkey_index] <= wdata_i[15:0] != '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (write_i && at_pkey) pkeys_q[pkey_index] <= wdata_i[15:0];
  end

  always_comb begin
    rdata_o = '0;
    if (at_control) begin
      rdata_o[StateLsb+:3] = state_o;
      rdata_o[VlsLsb+:3] = vls_code_q;
      rdata_o[MtuLsb+:3] = mtu_o;
    end else if (at_policy) begin
      rdata_o[InboundLsb] = enforce_inbound_q;
      rdata_o[OutboundLsb] = enforce_outbound_q;
      rdata_o[LifeLsb+:5] = hoq_life_o;
      rdata_o[StallLsb+:3] = stall_count_o;
    end else if (at_pkey && pkey_valid_q[pkey_index]) begin
      rdata_o[15:0] = pkeys_q[pkey_index];
    end
  end

  // Bit 15 of a P_Key is full membership. A packet that comes in may claim no more than its entry
  // does. One that goes out needs the entry or its own key to be a full member's.
  always_comb begin
    inbound_refused_o = check_inbound_i && enforce_inbound_q;
    if (check_inbound_i && enforce_inbound_q && inbound_pkey_i[14:0] != '0) begin
      for (int i = 0; i < Pkeys; i++) begin
        if (pkey_valid_q[i] && pkeys_q[i][14:0] == inbound_pkey_i[14:0] &&
            (pkeys_q[i][15] || !inbound_pkey_i[15])) begin
          inbound_refused_o = 1'b0;
        end
      end
    end
  end

  always_comb begin
    outbound_refused_o = check_outbound_i && enforce_outbound_q;
    if (check_outbound_i && enforce_outbound_q && outbound_pkey_i[14:0] != '0) begin
      for (int i = 0; i < Pkeys; i++) begin
        if (pkey_valid_q[i] && pkeys_q[i][14:0] == outbound_pkey_i[14:0] &&
            (pkeys_q[i][15] || outbound_pkey_i[15])) begin
          outbound_refused_o = 1'b0;
        end
      end
    end
  end

  logic unused_wdata;
  assign unused_wdata = ^wdata_i[31:19];
endmodule
