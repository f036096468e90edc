<UCIS xmlns:ucis="http://www.w3.org/2001/XMLSchema-instance" writtenBy="root" writtenTime="2026-12-26T00:00:00" ucisVersion="1.0">
  <sourceFiles fileName="__null__file__" id="1"/>
  <sourceFiles fileName="functional.py" id="2"/>
  <historyNodes historyNodeId="0" logicalName="regression" physicalName="functional.xml" kind="1" testStatus="true" simtime="0.0" timeunit="ns" runCwd="." cpuTime="0.0" seed="0" cmd="" args="" compulsory="0" date="2026-12-26T08:44:14" userName="user" cost="0.0" toolCategory="convdv" ucisVersion="1.0" vendorId="unknown" vendorTool="unknown" vendorToolVersion="unknown"/>
  <instanceCoverages name="line_buffer_conv" key="0">
    <id file="1" line="1" inlineCount="1"/>
    <covergroupCoverage>
      <cgInstance name="jobs" key="0">
        <options/>
        <cgId cgName="jobs" moduleName="jobs">
          <cginstSourceId file="1" line="1" inlineCount="1"/>
          <cgSourceId file="1" line="1" inlineCount="1"/>
        </cgId>
        <coverpoint name="type_by_layout" key="0">
          <options/>
          <coverpointBin name="conv_fprop,int8,nchw" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="type_by_tiling" key="0">
          <options/>
          <coverpointBin name="conv_fprop,int8,one_tile" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="stride_by_padding" key="0">
          <options/>
          <coverpointBin name="conv_fprop,stride_1,no_padding" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="tail_by_layout" key="0">
          <options/>
          <coverpointBin name="conv_fprop,nchw,whole_words" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
          <coverpointBin name="conv_fprop,nchw,tail" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="0"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="dims_by_dilation" key="0">
          <options/>
          <coverpointBin name="conv_fprop,2d,dense" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="out_layout" key="0">
          <options/>
          <coverpointBin name="conv_fprop,nchw,nchw" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="conv_filter_layout" key="0">
          <options/>
          <coverpointBin name="conv_fprop,nchw,nchw" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="conv_mode" key="0">
          <options/>
          <coverpointBin name="conv_fprop,cross,stride_1" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="conv_groups" key="0">
          <options/>
          <coverpointBin name="conv_fprop,one_group,nchw" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="conv_out_type" key="0">
          <options/>
          <coverpointBin name="conv_fprop,int8,int32" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
        <coverpoint name="conv_epilogue" key="0">
          <options/>
          <coverpointBin name="conv_fprop,int32,plain" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="0"/>
            </range>
          </coverpointBin>
          <coverpointBin name="conv_fprop,int32,relu" type="bins" key="0">
            <range from="-1" to="-1">
              <contents coverageCount="1"/>
            </range>
          </coverpointBin>
        </coverpoint>
      </cgInstance>
    </covergroupCoverage>
  </instanceCoverages>
</UCIS>
